"""What the reference knows about a tensor, and the operations that only move its elements."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oracles.dtypes import WORKING, Array, DType
from oracles.tensor_type import Shape, TensorType

# The (value, error) pairs that one element may hold after duplicate writes.
Candidates = list[tuple[complex, float]]
LinearMap = Callable[["Estimate"], "Estimate"]


class Link(NamedTuple):
    """How a value depends on `source`: the derivative, and its transpose. Both record links too, for a second one."""

    source: "Estimate"
    push: LinearMap
    pull: LinearMap


@dataclass(slots=True, eq=False)
class Estimate:
    """A right result lies within `error` of `value`. No error means exact; an infinite one leaves the element open."""

    dtype: DType
    value: Array
    error: Array | None = None
    candidates: Array | None = None  # of Candidates or None; narrows an open element, until arithmetic uses it
    links: tuple[Link, ...] = ()
    order: int = 0  # above 0 while it depends on the argument being differentiated; grows from source to result

    @property
    def shape(self) -> Shape:
        return self.value.shape

    @property
    def type(self) -> TensorType:
        return TensorType(self.dtype, self.value.shape)

    def errors(self) -> Array:
        return np.zeros(self.shape) if self.error is None else self.error

    def detached(self) -> "Estimate":
        return Estimate(self.dtype, self.value, self.error, self.candidates)

    def moved(self, move: Callable[[Array], Array]) -> "Estimate":
        return Estimate(
            self.dtype,
            np.asarray(move(self.value)),
            None if self.error is None else np.asarray(move(self.error)),
            None if self.candidates is None else move(self.candidates),
        )


_ORDER = itertools.count(1)


def exact(dtype: DType, values: object) -> Estimate:
    return Estimate(dtype, np.asarray(values, WORKING[dtype]))


def zeros(dtype: DType, shape: Shape) -> Estimate:
    return Estimate(dtype, np.zeros(shape, WORKING[dtype]))


def unchanged(change: Estimate) -> Estimate:
    return change


def watched(x: Estimate) -> Estimate:
    """A copy of `x` whose uses are recorded for a derivative. One around that sees through it."""
    copy = linked(x.detached(), Link(x, unchanged, unchanged))
    copy.order = next(_ORDER)
    return copy


def linked(result: Estimate, *links: Link) -> Estimate:
    result.links = tuple(link for link in links if link.source.order)
    result.order = next(_ORDER) if result.links else 0
    return result


def positions_of(shape: Shape) -> Array:
    """The flat position of each element."""
    return np.arange(math.prod(shape)).reshape(shape)


def reshape(x: Estimate, shape: Shape) -> Estimate:
    result = x.moved(lambda array: array.reshape(shape))
    if not x.order:
        return result
    return linked(result, Link(x, lambda t: reshape(t, shape), lambda t: reshape(t, x.shape)))


def join(parts: Sequence[Estimate]) -> Estimate:
    """All elements of all parts, flat."""
    result = Estimate(parts[0].dtype, np.concatenate([part.value.ravel() for part in parts]))
    if any(part.error is not None for part in parts):
        result.error = np.concatenate([part.errors().ravel() for part in parts])
    if any(part.candidates is not None for part in parts):
        each = (np.full(part.shape, None) if part.candidates is None else part.candidates for part in parts)
        result.candidates = np.concatenate([candidates.ravel() for candidates in each])
    if not any(part.order for part in parts):
        return result
    starts = itertools.accumulate((part.value.size for part in parts), initial=0)
    return linked(result, *(_part_link(part, start, result) for part, start in zip(parts, starts, strict=False)))


def _part_link(part: Estimate, start: int, whole: Estimate) -> Link:
    stop, size = start + part.value.size, whole.value.size

    def push(change: Estimate) -> Estimate:
        return join([zeros(change.dtype, (start,)), change, zeros(change.dtype, (size - stop,))])

    def pull(change: Estimate) -> Estimate:
        return linked(change.moved(lambda array: array[start:stop].reshape(part.shape)), Link(change, pull, push))

    return Link(part, push, pull)
