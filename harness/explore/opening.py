"""A target's first batches each aim at one dtype or layout, so that even a short run has reached them all."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from harness.backends.targets import mode_of
from harness.explore.coverage import reachable_keys
from harness.explore.focus import Focus
from harness.explore.turn import Turn
from oracles.dtypes import DType
from reports.coverage import is_dtype_or_layout

_MOST_BATCHES = 3  # for one aim; a function need not have every dtype
_MOST_PROGRAMS = 6  # that are run of one such batch
_FOR_ONE_FUNCTION = 4  # programs of each dtype and layout, where a run has a focus and programs are cheap


class Opening:
    def __init__(self, first: Turn) -> None:
        self._aims = list(filter(is_dtype_or_layout, reachable_keys(first.target, first.focus)))
        self._wanted = _FOR_ONE_FUNCTION if first.focus and not mode_of(first.target).compiled else 1
        self._batches: Counter[str] = Counter()
        self._reached: Counter[str] = Counter()

    def note(self, keys: Iterable[str]) -> None:
        self._reached.update(keys)

    def ends_batch(self, aim: str, programs: int) -> bool:
        return self._reached[aim] >= self._wanted or programs >= _MOST_PROGRAMS

    def next_aim(self) -> str:
        """A coverage key, or "" once the opening is over. It goes on for as long as nothing at all has been reached."""
        open_aims = (aim for aim in self._aims if self._reached[aim] < self._wanted)
        aim = min(open_aims, key=self._batches.__getitem__, default="")
        if self._reached and self._batches[aim] >= _MOST_BATCHES:
            return ""
        self._batches[aim] += 1
        return aim


def aimed(turn: Turn, aim: str) -> Turn:
    """A batch that aims at a dtype is drawn as if that were the only `--dtype`."""
    kind, _, name = aim.partition(":")
    if kind != "dtype":
        return turn
    first, *others = turn.focus or (Focus(),)
    return replace(turn, focus=(replace(first, dtypes=(cast(DType, name),)), *others))
