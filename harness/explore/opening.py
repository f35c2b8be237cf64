"""A target's first programs go to each dtype and layout in turn, so that even a short run has reached them all."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from harness.explore.focus import Focus
from harness.explore.turn import Turn
from oracles.dtypes import DType
from reports.coverage import is_dtype_or_layout

_MOST_BATCHES = 3  # for one aim; a function need not have every dtype
MOST_PROGRAMS = 6  # that are run of one such batch


class Opening:
    def __init__(self, keys: Iterable[str], wanted: int) -> None:
        """Each of the dtypes and layouts among the coverage `keys` is to come in `wanted` programs."""
        self._aims, self._wanted = list(filter(is_dtype_or_layout, keys)), wanted
        self._batches: Counter[str] = Counter()
        self._reached: Counter[str] = Counter()

    def note(self, keys: Iterable[str]) -> None:
        self._reached.update(keys)

    def has_reached(self, aim: str) -> bool:
        return self._reached[aim] >= self._wanted

    def next_aim(self) -> str:
        """Empty once it is over. It goes on for as long as nothing at all has been reached."""
        open_aims = (aim for aim in self._aims if not self.has_reached(aim))
        aim = min(open_aims, key=self._batches.__getitem__, default="")
        if self._reached and self._batches[aim] >= _MOST_BATCHES:
            return ""
        self._batches[aim] += 1
        return aim


def aimed(turn: Turn, aim: str) -> Turn:
    kind, _, name = aim.partition(":")
    if kind != "dtype":
        return replace(turn, opening=bool(aim))
    first, *others = turn.focus or (Focus(),)
    return replace(turn, opening=True, focus=(replace(first, dtypes=(cast(DType, name),)), *others))
