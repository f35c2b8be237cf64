"""Bulk data, expanded from a seed. A role says what an input is for, so that every data set is valid for it."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from oracles.dtypes import COMPLEXES, INTEGERS, STORAGE, Array, DType, stored
from oracles.ops.addressing import Bounds
from oracles.tensor_type import Shape, without_axis

# distinct: whole numbers that reveal their position.  small: whole numbers whose sums and products stay exact.
# real: values that round.  nan, infinite: small ones, with those or with integer extremes among them.
Style = Literal["distinct", "small", "real", "nan", "infinite"]


class Sampler(NamedTuple):
    rng: Generator
    style: Style
    # A longer axis repeats with this period, which keeps stored cases small and lets the reference skip equal lanes.
    # A prime, so that no block size hides in it.
    period: int = 307


class Role(Protocol):
    def sample(self, sampler: Sampler, dtype: DType, lanes: Shape, shape: Shape) -> Array:
        """An array of shape `lanes + shape`, each lane valid by itself."""
        ...


def _repeated(array: Array, shape: Shape) -> Array:
    for axis, size in enumerate(shape):
        if array.shape[axis] != size:
            array = array.take(np.arange(size) % array.shape[axis], axis)
    return array


def _numbers(rng: Generator, dtype: DType, count: int, style: Style) -> Array:
    if style == "distinct":
        return rng.permutation(count) + (1 if dtype == "uint8" else -(count // 3))
    if style == "real":
        return rng.integers(-100, 100, count) if dtype in INTEGERS else rng.standard_normal(count)
    small = np.floor(rng.random(count) * 8 - 3)
    if style == "small" or dtype in COMPLEXES:
        return small.astype(np.int64)
    if dtype in INTEGERS:
        extremes = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max - 1])
        small = small.astype(np.int64)
    else:
        extremes = np.array([np.nan] if style == "nan" else [np.inf, -np.inf])
    # Only a few in a large array, or every sum over it would be NaN.
    luck = rng.random(count)
    special = luck < min(0.2, 4 / (count + 1))
    if count > 1:  # a small array would mostly have none
        special[luck.argmin()] = True
    return np.where(special, rng.choice(extremes, count), small)


class Values:
    """Any numbers."""

    def sample(self, sampler: Sampler, dtype: DType, lanes: Shape, shape: Shape) -> Array:
        rng, style, longest = sampler
        period = tuple(min(size, longest) for size in lanes + shape)
        count = math.prod(period)
        if dtype == "bool":
            return _repeated(rng.random(period) < 0.5, lanes + shape)
        numbers = _numbers(rng, dtype, count, style)
        if dtype in COMPLEXES:
            numbers = numbers + 1j * _numbers(rng, dtype, count, style)
        if dtype == "float16" and count > 2048:
            numbers = np.fmod(numbers, 2048, where=np.isfinite(numbers), out=numbers)
        return _repeated(stored(numbers, dtype).reshape(period), lanes + shape)


VALUES = Values()


class Ascending:
    """Finite numbers in order, with repeats."""

    def sample(self, sampler: Sampler, dtype: DType, lanes: Shape, shape: Shape) -> Array:
        style: Style = "small" if sampler.style in ("nan", "infinite") else sampler.style
        return np.sort(VALUES.sample(sampler._replace(style=style), dtype, lanes, shape))


ASCENDING = Ascending()


@dataclass(frozen=True)
class Among:
    """Each element is one of these."""

    numbers: tuple[float, ...]

    def sample(self, sampler: Sampler, dtype: DType, lanes: Shape, shape: Shape) -> Array:
        return stored(np.asarray(sampler.rng.choice(self.numbers, lanes + shape)), dtype)


@dataclass(frozen=True)
class Indices:
    """Indices into an axis of `lengths[0]`; or, with `tuples`, coordinates on axes of those lengths."""

    lengths: Shape
    bounds: Bounds = "inside"
    tuples: bool = False
    distinct_along: int | Literal["all"] | None = None  # the axis on which no index repeats
    ascending: bool = False
    reaches_end: bool = False

    def sample(self, sampler: Sampler, dtype: DType, lanes: Shape, shape: Shape) -> Array:
        if 0 in lanes + shape:
            return np.zeros(lanes + shape, STORAGE[dtype])
        lengths = np.array(self.lengths)
        chosen = self._in_range(sampler.rng, lanes, shape)
        if self.ascending:
            chosen.sort()
            if self.reaches_end:
                chosen[..., -1] = self.lengths[0] - 1
        elif self.bounds != "inside":
            lengths = lengths if self.tuples else lengths[0]
            luck = sampler.rng.random(chosen.shape)
            if dtype != "uint8":
                chosen = np.where(luck < 0.4, chosen - lengths, chosen)
            if self.bounds != "wrap":
                beyond = np.where(chosen < 0, chosen - lengths, chosen + lengths)
                chosen = np.where(abs(luck - 0.4) < 0.15, beyond, chosen)
        info = np.iinfo(dtype)
        return np.asarray(np.clip(chosen, info.min, info.max) if info.bits < 32 else chosen).astype(STORAGE[dtype])

    def _in_range(self, rng: Generator, lanes: Shape, shape: Shape) -> Array:
        if self.distinct_along is None:
            return np.asarray(rng.random(lanes + shape) * (self.lengths if self.tuples else self.lengths[0]), np.int64)
        core = shape[:-1] if self.tuples else shape
        axis = self.distinct_along
        rows, count = ((), math.prod(core)) if axis == "all" else (without_axis(core, axis), core[axis])
        order = rng.random((*lanes, *rows, math.prod(self.lengths))).argsort()
        order = order.take(np.arange(count) % order.shape[-1], -1)
        flat = order.reshape(lanes + core) if axis == "all" else np.moveaxis(order, -1, len(lanes) + axis)
        return np.stack(np.unravel_index(flat, self.lengths), -1) if self.tuples else flat


@dataclass(frozen=True)
class Mask:
    """A mask with a fixed number of True, so that further data sets keep every shape."""

    trues: int

    def sample(self, sampler: Sampler, dtype: DType, lanes: Shape, shape: Shape) -> Array:
        return (sampler.rng.random((*lanes, math.prod(shape))).argsort() < self.trues).reshape(lanes + shape)


@dataclass(frozen=True)
class Stacked:
    """One `role` for each lane of a vmap, along `axis`."""

    role: Role
    axis: int

    def sample(self, sampler: Sampler, dtype: DType, lanes: Shape, shape: Shape) -> Array:
        period = (*lanes, min(shape[self.axis], sampler.period))
        inner = self.role.sample(sampler, dtype, period, without_axis(shape, self.axis))
        return _repeated(np.moveaxis(inner, len(lanes), len(lanes) + self.axis), lanes + shape)
