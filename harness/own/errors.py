"""Who raised an error, by the frames that it came through."""

import re
import sys
import textwrap
from typing import NamedTuple

from harness.own.frameworks import Framework
from oracles.verdict import Failure

_LONGEST_REASON = 200
_REFUSED_ARGUMENTS = re.compile(r"TypeError: [\w.<>]+\(\) (got an unexpected keyword|takes .* positional|missing \d)")


class _Frame(NamedTuple):
    module: str
    doing: str  # as the worker's `frames_of` has it


class Raised:
    def __init__(self, failure: Failure, framework: Framework) -> None:
        self.failure, self.framework = failure, framework
        self.frames = [_Frame(*frame) for frame in failure.frames]

    def _is_own(self, frame: _Frame) -> bool:
        return frame.module.partition(".")[0] not in (*self.framework.packages, *sys.stdlib_module_names)

    @property
    def words(self) -> str:
        """Its first sentence, without the numbers, so that one reason is counted once."""
        plain = re.sub(r"(?<![\w.])-?\d+(, -?\d+)*", "N", self.failure.summary)
        return textwrap.shorten(re.split(r"(?<=\w)\. (?=[A-Z])", plain)[0], _LONGEST_REASON).rstrip(": ")

    @property
    def on_purpose(self) -> bool:
        """By `raise NotImplementedError`. The framework raises one too, for an operator that lacks a dtype."""
        return any(frame.doing == "declines" and self._is_own(frame) for frame in self.frames)

    @property
    def by_signature(self) -> bool:
        """Once a function has taken the arguments, the same words mean that it has called another one wrongly."""
        taken = any(frame.doing != "forwards" and self._is_own(frame) for frame in self.frames)
        return bool(_REFUSED_ARGUMENTS.match(self.failure.summary)) and not taken

    @property
    def is_refusal(self) -> bool:
        """The framework says that it cannot map, differentiate or trace the function."""
        if any(frame.doing == "raises" and self._is_own(frame) for frame in self.frames[-1:]):
            return False
        return any(re.search(pattern, self.failure.summary) for pattern in self.framework.refusals)

    @property
    def is_in_own_code(self) -> bool:
        return any(map(self._is_own, self.frames[-1:]))

    @property
    def by_its_own_check(self) -> bool:
        """By a `raise` or an `assert` in the user's code."""
        return self.is_in_own_code and self.frames[-1].doing in ("raises", "declines")

    @property
    def is_untraceable(self) -> bool:
        return self.is_refusal or bool(re.search(self.framework.untraceable, self.failure.summary))

    @property
    def in_a_rule(self) -> bool:
        """In a derivative or a batching rule of the user's, or in the framework's check of what one returned."""
        return any(frame.module in self.framework.rule_modules for frame in self.frames)

    @property
    def by_a_rule(self) -> bool:
        """Below a derivative's rule, the framework may instead have failed to transform that rule in its turn."""
        if any(frame.module == self.framework.batching_module for frame in self.frames):
            return True
        return self.in_a_rule and (self._is_own(last := self.frames[-1]) or last.module in self.framework.rule_modules)

    @property
    def by_the_compiler(self) -> bool:
        if re.search(self.framework.untraceable, self.failure.summary):
            return True
        inside = bool(self.frames) and not self._is_own(self.frames[-1])
        return inside and not re.search(self.framework.relayed, self.failure.summary)
