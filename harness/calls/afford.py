"""Sizes within what a function can afford, learnt from the calls that it has had."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from harness.calls.verdict import Judged
from oracles.function_case import FunctionCall
from strategies.calls import Wish, halved, nearest

_GROWTH = 17.0  # the most by which a call's sizes, multiplied, exceed those of one that has been made
_SQUARE_ALLOWANCE = 4.0
_MOST_ELEMENTS = 2**20  # there are a dozen copies of it in float64
_CHEAPEST_SECONDS = 0.05
_LARGEST_FIRST = 256
_OVERSHOOT = 2.0
_KEPT = 600  # shapes


class _Cost(NamedTuple):
    """Of the calls with one shape."""

    axes: Mapping[str, float]
    seconds: float  # the least
    elements: int
    calls: int


class Costs:
    def __init__(self, allowed: Mapping[str, range], dearest_seconds: float, first_size: int) -> None:
        self.allowed, self.dearest_seconds = allowed, dearest_seconds
        self._first = {name: max(first_size, each[0]) for name, each in allowed.items()}  # these need no evidence
        self._seen: dict[object, _Cost] = {}  # the latest last

    def _axes(self, call: FunctionCall) -> dict[str, float]:
        """A choice among whole numbers is most often a size too."""
        numbers = {name: int(text) for name, text in call.choices.items() if text.isdecimal()}
        return {name: max(1, size) for name, size in (call.sizes | numbers).items()}

    def learn(self, call: FunctionCall, judged: Judged) -> None:
        if judged.seconds:
            axes = self._axes(call)
            key = tuple(axes.items()), call.differentiates
            before = self._seen.pop(key, _Cost(axes, math.inf, 0, 0))
            self._seen[key] = _Cost(axes, min(before.seconds, judged.seconds), judged.size, before.calls + 1)
            if len(self._seen) > _KEPT:
                del self._seen[next(iter(self._seen))]

    def _is_past_a_dear_call(self, axes: Mapping[str, float], seconds: float) -> bool:
        """Where a cost grows faster than the sizes, smaller calls would promise again and again that it is low.

        A call is dear only if it was so twice, since the first of its shape may have been compiled.
        """
        for sizes, spent, _, calls in self._seen.values():
            if calls > 1 and spent > seconds and any(size > self._first.get(n, size) for n, size in sizes.items()):
                part = math.prod(min(1.0, axes.get(name, size) / size) for name, size in sizes.items())
                if spent * part**2 > seconds:
                    return True
        return False

    def skipped(self) -> None:
        """The maker has skipped a call. Until it takes one, it may want larger sizes, such as multiples of a tile."""
        if not self._seen:
            self._first = {
                name: size + size // 4 if size < _LARGEST_FIRST else size for name, size in self._first.items()
            }

    def affords(self, call: FunctionCall, effort: float = 1.0) -> bool:
        """By the call that bounds its cost best. No function is expected to be faster than it has ever been."""
        seconds = _CHEAPEST_SECONDS * (self.dearest_seconds / _CHEAPEST_SECONDS) ** effort
        axes, fixed = self._axes(call), min((each.seconds for each in self._seen.values()), default=0.0)
        if all(size <= self._first[name] for name, size in call.sizes.items()):
            return True
        if self._is_past_a_dear_call(axes, _OVERSHOOT * max(seconds, 2 * fixed)):
            return False
        for sizes, spent, elements, _ in self._seen.values():
            growth = [max(1.0, size / sizes.get(name, size)) for name, size in axes.items()]
            factor = math.prod(growth)
            in_time = max(spent - fixed, spent / _GROWTH) * factor <= max(seconds, 2 * fixed)
            # Even if the cost grows with the square of a size, it is then not beyond bearing.
            in_memory = elements * factor * max(1.0, max(growth) / _SQUARE_ALLOWANCE) <= _MOST_ELEMENTS
            if factor <= _GROWTH and in_time and in_memory:
                return True
        return False

    def lowered(self, wish: Wish) -> FunctionCall:
        call = wish.call
        for name, size in call.sizes.items():
            reach = max([self._first[name], *(_GROWTH * sizes[name] for sizes, *_ in self._seen.values())])
            while size > reach:
                size = nearest(halved(size), self.allowed[name])
            call = call.but(sizes=call.sizes | {name: size})
        while not self.affords(call, wish.effort):
            lower = {name: nearest(halved(size), self.allowed[name]) for name, size in call.sizes.items()}
            weights = {
                name: size ** (0.3 if name == wish.order[0] else 1)
                for name, size in call.sizes.items()
                if lower[name] < size
            }
            if not weights:
                break
            name = max(weights, key=weights.__getitem__)
            call = call.but(sizes=call.sizes | {name: lower[name]})
        return call
