"""Rounding, imitated on float64 values: Monte Carlo arithmetic, the same for every framework."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

# What an operation does to the error of its operands.
Role = Literal[
    "moves",  # copies, selects or compares, and so is exact
    "orders",  # likewise, but it may break a tie either way
    "casts",
    "rounds",  # one result from one element of each operand
    "saturates",  # likewise, but it is often computed from a sum with 1, as tanh and softplus are
    "scatters",  # adds into places that indices name, which frameworks do in the result's own dtype
    "sums",  # anything else
]


class Format(NamedTuple):
    unit: float  # the largest relative error of one rounding
    largest: float
    smallest: float  # what underflow may lose; only float16 never flushes its subnormal numbers


_SINGLE, _DOUBLE = Format(2.0**-24, 3.4e38, 2.0**-126), Format(2.0**-52, 1.7e308, 2.0**-1022)
FORMATS = {
    "float8_e4m3fn": Format(2.0**-4, 448.0, 2.0**-9),
    "float8_e5m2": Format(2.0**-3, 57344.0, 2.0**-16),
    "bfloat16": Format(2.0**-8, 3.39e38, 2.0**-126),
    "float16": Format(2.0**-11, 65504.0, 2.0**-24),
    "float32": _SINGLE,
    "complex64": _SINGLE,
    "float64": _DOUBLE,  # twice its true unit, since the reference is then no more precise than the function
    "complex128": _DOUBLE,
}

# Shakes are larger than roundings, so that a few dozen cross every threshold that a real rounding can.
_AMPLITUDE = 2.0
# A sum of n terms, taken one by one in float32, is off by about this times sqrt(n) roundings.
_ACCUMULATION = 0.4
_APPROXIMATION = 3.0  # roundings by which the usual polynomials for erf and tanh are off, however small the result
_SMALLEST_NORMAL_HALF = 2.0**-14
_COARSEST_ARITHMETIC = 2.0**-8  # values are stored in fewer bits, and never added in them
_TIE = 1e-13
_FINITE = 1e300  # stands for infinity while ties are broken
_OVERFLOW = 1.25  # a shake alone must not make the largest number infinite
_DRAWN = np.random.default_rng(0).uniform(-1, 1, 2**20 + 7)


class Wide(NamedTuple):
    """A tensor of a shaken run. One that is not of floats is kept as it is."""

    array: Any
    # Of the narrowest floats that it came from. A reference that widens its inputs must not hold a kernel to that.
    unit: float = 0.0


def unit_of(dtype: str) -> float:
    return FORMATS[dtype].unit if dtype in FORMATS else 0.0


def widened(array: Any, dtype: str) -> Wide:
    if dtype not in FORMATS:
        return Wide(array)
    return Wide(np.asarray(array).astype(np.complex128 if "complex" in dtype else np.float64), unit_of(dtype))


def accumulated(unit: float, terms: float) -> float:
    """The error of a sum, for values of this unit. No kernel should add in less than float32."""
    return unit + min(unit, _SINGLE.unit) * _ACCUMULATION * math.sqrt(terms)


def _terms(operands: Sequence[Wide], result_size: int) -> float:
    """At most how many terms meet in one result: along an axis, over all axes, or in a contraction."""
    shapes = [np.shape(each.array) for each in operands if each.unit]
    second, first = sorted([1, 1, *map(math.prod, shapes)])[-2:]
    longest = max((size for shape in shapes for size in shape), default=1)
    return max(longest, first / max(1, result_size), math.sqrt(first * second / max(1, result_size)))


def _most_in_one_place(operands: Sequence[Wide]) -> int:
    """At most. Indices that are broadcast along other axes count once."""
    counts = [1]
    for indices in (np.asarray(each.array) for each in operands if not each.unit and np.size(each.array)):
        while indices.ndim > 1 and (indices == indices[..., :1]).all():
            indices = indices[..., 0]
        counts.append(int(np.unique(indices, return_counts=True)[1].max()))
    return max(counts)


class Noise:
    """One run's shakes. Run 0 has none, and gives the expected values."""

    def __init__(self, run: int) -> None:
        self.run, self.random = run, np.random.default_rng(run)
        self.largest_size = 0  # of any result, which is what the run costs in memory

    def like(self, array: Any) -> Any:
        size = np.size(array)
        if size > len(_DRAWN) // 2:
            return self.random.uniform(-1, 1, np.shape(array))
        start = self.random.integers(len(_DRAWN) - size)
        return _DRAWN[start : start + size].reshape(np.shape(array))

    def shaken(self, array: Any, unit: float, beside: Any = None) -> Any:
        """`beside` is a further absolute error."""
        if not self.run:
            return array
        factor = self.like(array) * (_AMPLITUDE * unit) + 1
        if np.iscomplexobj(array):
            factor = factor + 1j * _AMPLITUDE * unit * self.like(array)
        return np.asarray(array * factor if beside is None else array * factor + _AMPLITUDE * beside * self.like(array))

    def _untied(self, array: Any) -> Any:
        return self.shaken(np.clip(array, -_FINITE, _FINITE), _TIE, 1 / _FINITE)

    def _within_range(self, array: Any, dtype: str) -> Any:
        """Every other run overflows and underflows as `dtype` does. A fused kernel need not."""
        if self.run % 2 == 0 or not array.size or np.iscomplexobj(array):
            return array
        sizes, (_, largest, smallest) = np.abs(array), FORMATS[dtype]
        if (sizes > _OVERFLOW * largest).any():
            array = np.where(sizes > _OVERFLOW * largest, array * np.inf, array)
        if dtype != "float16":
            return array
        is_subnormal = (sizes < _SMALLEST_NORMAL_HALF) & (sizes % smallest != 0)
        return self.shaken(array, 0.0, np.where(is_subnormal, np.minimum(sizes, smallest), 0.0))

    def operate(
        self,
        role: Role,
        compute: Callable[[list[Any]], Sequence[Any]],
        operands: Sequence[Wide],
        dtypes: Sequence[str],
        result_size: int,
    ) -> list[Wide]:
        """`compute` on wide arrays, as it might round. `dtypes` are those that its results really have."""
        self.largest_size = max(self.largest_size, result_size)
        inherited = min(max([0.0, *(each.unit for each in operands)]), _COARSEST_ARITHMETIC)
        unit = max([inherited, *map(unit_of, dtypes)])
        error = accumulated(unit, _terms(operands, result_size)) if role == "sums" else unit
        if role == "scatters":
            error = unit * (1 + _ACCUMULATION * math.sqrt(_most_in_one_place(operands) - 1))
        is_exact = role in ("moves", "orders", "casts")
        given = [self.shaken(each.array, error) if each.unit and not is_exact else each.array for each in operands]
        computed = compute(given)
        if role == "orders" and self.run:  # only the indices may change
            untied = compute([self._untied(each.array) if each.unit else each.array for each in operands])
            computed = [one if dtype in FORMATS else other for one, other, dtype in zip(computed, untied, dtypes)]
        results = []
        for array, dtype in zip(computed, dtypes):
            if dtype in FORMATS and role == "casts" and operands:
                array = self._within_range(self._cast(array, unit_of(dtype)), dtype)
            elif dtype in FORMATS and not is_exact:
                beside = None
                if role == "saturates":
                    approximation = _APPROXIMATION * min(unit, _SINGLE.unit)
                    beside = (unit + approximation) * np.nan_to_num(np.abs(given[0]), posinf=0.0) + approximation
                array = self._within_range(self.shaken(array, error, beside), dtype)
            results.append(Wide(array, max(inherited, unit_of(dtype))) if dtype in FORMATS else Wide(array))
        return results

    def _cast(self, array: Any, unit: float) -> Any:
        """A value that fits the new format stays exact."""
        if np.iscomplexobj(array):
            return self.shaken(array, unit)
        digits = np.frexp(array)[0] / unit
        return np.where(digits == np.floor(digits), array, self.shaken(array, unit))
