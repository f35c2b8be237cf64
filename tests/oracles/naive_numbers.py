"""Scalar arithmetic for the naive interpreter: one Python number at a time, rounded as a real kernel would."""

import math
from functools import reduce
from typing import NamedTuple

import ml_dtypes
import numpy as np

NUMPY = {"bfloat16": ml_dtypes.bfloat16}
INTEGER_BITS = {"int8": 8, "uint8": 8, "int16": 16, "int32": 32, "int64": 64}
WIDER = {"float16": "float32", "bfloat16": "float32", "float32": "float64", "complex64": "complex128"}


class Dual(NamedTuple):
    """A float with its slope towards each element of the argument being differentiated."""

    value: float
    slopes: dict


def plain(x):
    return x.value if isinstance(x, Dual) else x


def slopes_of(x):
    return x.slopes if isinstance(x, Dual) else {}


def chained(value, *parts):
    """`value`, which depends on each (operand, slope) of `parts`."""
    slopes = {}
    for operand, slope in parts:
        for place, inner in slopes_of(operand).items():
            slopes[place] = slopes.get(place, 0.0) + slope * inner
    return Dual(value, slopes) if slopes else value


def narrowed(x, dtype):
    """The nearest value of `dtype`. Integers wrap."""
    if dtype == "bool":
        return bool(x)
    if dtype in INTEGER_BITS:
        span = 2 ** INTEGER_BITS[dtype]
        low = 0 if dtype == "uint8" else -span // 2
        return (int(x) - low) % span + low
    with np.errstate(all="ignore"):
        if dtype.startswith("complex"):
            return complex(np.dtype(dtype).type(x))
        return float(np.dtype(NUMPY.get(dtype, dtype)).type(float(x)))


class Arithmetic:
    """`rng` picks the order of terms and the winners of duplicate writes. `wide` gives sums a wider accumulator."""

    def __init__(self, rng, wide=False):
        self.rng, self.wide = rng, wide

    def add(self, a, b, dtype):
        return chained(narrowed(plain(a) + plain(b), dtype), (a, 1), (b, 1))

    def sub(self, a, b, dtype):
        return chained(narrowed(plain(a) - plain(b), dtype), (a, 1), (b, -1))

    def mul(self, a, b, dtype):
        return chained(narrowed(plain(a) * plain(b), dtype), (a, plain(b)), (b, plain(a)))

    def max(self, a, b, dtype):
        return a if plain(a) != plain(a) or plain(a) > plain(b) else b

    def min(self, a, b, dtype):
        return a if plain(a) != plain(a) or plain(a) < plain(b) else b

    def set(self, a, b, dtype):
        return b

    def less(self, a, b, dtype):
        return plain(a) < plain(b)

    def mod(self, a, b, dtype):
        return a % b

    def floordiv(self, a, b, dtype):
        return a // b

    def exp(self, x, dtype):
        value = math.exp(plain(x))
        return chained(narrowed(value, dtype), (x, value))

    def quotient(self, a, b, dtype):
        top, bottom = plain(a), plain(b)
        return chained(narrowed(top / bottom, dtype), (a, 1 / bottom), (b, -top / bottom**2))

    def neg(self, x, dtype):
        return chained(narrowed(-plain(x), dtype), (x, -1))

    def square(self, x, dtype):
        return self.mul(x, x, dtype)

    def abs(self, x, dtype):
        return self.neg(x, dtype) if plain(x) < 0 else x

    def conj(self, x, dtype):
        return x.conjugate() if isinstance(x, complex) else x

    def sin(self, x, dtype):
        if not math.isfinite(plain(x)):
            return math.nan
        return chained(narrowed(math.sin(plain(x)), dtype), (x, math.cos(plain(x))))

    def divide(self, x, count, dtype):
        return chained(narrowed(plain(x) / count, dtype), (x, 1 / count))

    def cast(self, x, dtype):
        if dtype in INTEGER_BITS and not math.isfinite(plain(x)):
            return 0  # no framework defines it
        value = narrowed(plain(x), dtype)
        return chained(value, (x, 1)) if isinstance(value, float) else value

    def accumulator(self, dtype):
        return WIDER.get(dtype, dtype) if self.wide else dtype

    def fold(self, function, terms, dtype):
        """Combine `terms` in a random order. No terms give the identity."""
        if not terms:
            return narrowed(function == "mul", dtype)
        if function == "mean":
            return self.divide(self.fold("add", terms, dtype), len(terms), dtype)
        combine, inner = getattr(self, function), self.accumulator(dtype)
        return self.cast(reduce(lambda a, b: combine(a, b, inner), self.rng.sample(terms, len(terms))), dtype)
