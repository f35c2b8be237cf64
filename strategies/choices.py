"""The few kinds of decision that a program is built from. Each shrinks towards its first option."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TypeVar

from hypothesis import strategies as st

Item = TypeVar("Item")

_BLOCKS = st.binary(min_size=256, max_size=256)


@cache
def _below(count: int) -> st.SearchStrategy[int]:
    return st.integers(0, count - 1)


class Choices:
    def __init__(self, below: Callable[[int], int]) -> None:
        self._below = below

    @classmethod
    def drawn(cls, draw: st.DrawFn) -> "Choices":
        return cls(lambda count: draw(_below(count)))

    @classmethod
    def drawn_in_blocks(cls, draw: st.DrawFn) -> "Choices":
        """One byte a decision. A program costs a sixth of the time that it does with `drawn`, but shrinks less well."""
        stream = itertools.chain.from_iterable(draw(_BLOCKS) for _ in itertools.count())
        return cls(lambda count: next(stream) * count >> 8)

    def below(self, count: int) -> int:
        return self._below(count) if count > 1 else 0

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def chance(self, percent: int) -> bool:
        return percent > 0 and self.below(100) >= 100 - percent

    def pick(self, options: Sequence[Item]) -> Item:
        return options[self.below(len(options))]

    def weighted(self, weights: Mapping[Item, int]) -> Item:
        ticket = self.below(sum(weights.values()))
        for option, weight in weights.items():
            ticket -= weight
            if ticket < 0:
                return option
        raise ValueError("no option has any weight")

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        remaining = list(items)
        return [remaining.pop(self.below(len(remaining))) for _ in items]

    def signed_axis(self, axis: int, rank: int) -> int:
        """`axis`, sometimes counted from the end."""
        return axis - rank if self.chance(30) else axis
