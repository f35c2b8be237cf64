"""Reduce a program while it fails as the user's function did."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from harness.backends.backend import Switch
from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.calls.regression import regression
from harness.calls.source.candidates import Candidate, candidate
from harness.calls.source.cutting import cut
from harness.calls.source.program import Program
from harness.calls.source.shrinking import shrink
from harness.calls.trials import Trials
from harness.calls.verdict import Judged, Wrong
from oracles.function_case import FunctionCall

_CLEAR_EXCESS = 3.0  # a reduction that ends at the very edge of a bound convinces nobody
_LEAST_PATIENCE_SECONDS = 10.0


def as_a_result(wrong: Wrong) -> Wrong:
    """A tensor that is written wrongly is a wrong result only as long as a later statement reads it."""
    return replace(wrong, kind="value", part="result") if (wrong.kind, wrong.part) == ("mutation", "input") else wrong


def symptom_of(wrong: Wrong) -> str:
    return as_a_result(wrong).symptom


def _crashes(judged: Judged) -> bool:
    return bool(judged.wrong and judged.wrong.kind == "crash")


@dataclass
class Bench:
    """Where candidates are judged."""

    trials: Trials  # of the user's function
    old: Trials | None  # in a comparison
    target: Target
    call: FunctionCall
    has_time: Callable[[], bool]
    compilations: int = 0
    _slowest: float = 0.0  # seconds
    _has_crashed: bool = False  # in the last try, so the worker is new
    _seen: dict[tuple[str, str], Judged] = field(default_factory=dict)

    def candidate(self, program: Program) -> Candidate:
        return candidate(program, self.trials, self.call)

    def regressed(self, program: Program, target: Target, judged: Judged) -> Judged:
        if not (self.old and judged.wrong):
            return judged
        return regression(judged, candidate(program, self.old, self.call).judged(target))

    def _in_time(self, small: Candidate, switch: Switch | None) -> Judged:
        """An edit can make a loop endless, which eager mode shows. So it gets about as long as the others took."""
        if self._slowest:
            small.trials.patience = max(_LEAST_PATIENCE_SECONDS, 3 * self._slowest)
        began, judged = time.monotonic(), small.judged(self.target, switch, quickly=True)
        if not judged.refusal:
            self._slowest = max(self._slowest, time.monotonic() - began)
        return judged

    def judged(self, program: Program, switch: Switch | None = None) -> Judged:
        if program.flaw or not program.operations:
            return Judged(refusal=program.flaw or "it has no statement")
        small = self.candidate(program)
        if (key := (small.name, switch.source if switch else "")) not in self._seen:
            if not self.has_time():
                return Judged(refusal="out of time")
            judged = self._in_time(small, switch)
            if _crashes(judged) and not self._has_crashed:  # an earlier try may have corrupted that worker's memory
                judged = self._in_time(small, switch)
            self._has_crashed = _crashes(judged)
            self.compilations += not judged.refusal
            judged = judged if switch else self.regressed(program, self.target, judged)
            self._seen[key] = replace(judged, further=())  # each holds several copies of its tensor
        return self._seen[key]


@dataclass
class Reduction:
    bench: Bench
    program: Program
    judged: Judged
    improved: Callable[["Reduction"], None]
    cure: Switch | None = None  # every candidate must pass with this
    shortcut: Switch | None = None

    def __post_init__(self) -> None:
        assert self.judged.wrong
        self.wrong = self.judged.wrong
        self._least_excess = min(_CLEAR_EXCESS, self.wrong.excess)

    def _is_alike(self, wrong: Wrong | None) -> bool:
        return bool(wrong and symptom_of(wrong) == symptom_of(self.wrong) and wrong.excess >= self._least_excess)

    def wrong_in(self, program: Program) -> Wrong | None:
        wrong = self.bench.judged(program, self.shortcut).wrong
        return wrong if self._is_alike(wrong) else None

    def takes(self, program: Program) -> bool:
        if not (wrong := self.wrong_in(program)) or (self.cure and not self.bench.judged(program, self.cure).passed):
            return False
        is_new = self.bench.candidate(program).name != self.bench.candidate(self.program).name
        self.program, self.judged, self.wrong = program, self.bench.judged(program, self.shortcut), wrong
        if is_new:
            self.improved(self)
        return is_new

    def fails_with_all_care(self) -> bool:
        """Whether the best so far fails without a shortcut, and with the bounds of every shaken run."""
        judged = self.bench.judged(self.program)
        if judged.wrong and judged.wrong.elements and judged.wrong.excess < 100 * _CLEAR_EXCESS:
            bench = self.bench
            judged = bench.regressed(self.program, bench.target, bench.candidate(self.program).judged(bench.target))
        if judged.wrong and symptom_of(judged.wrong) == symptom_of(self.wrong):
            self.judged, self.wrong, self.shortcut = judged, judged.wrong, None
            return True
        return False

    def run(self) -> None:
        cut(self)
        shrink(self)


def shortcut_for(bench: Bench) -> Switch | None:
    """In a comparison, a candidate must pass in the whole of the old build's compiler."""
    return None if bench.old else mode_of(bench.target).shortcut
