"""Element types, and the facts about them that error bounds need."""

from typing import Any, Literal, NamedTuple, get_args

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = Literal[
    "bool", "int8", "int16", "int32", "int64", "uint8",
    "float16", "bfloat16", "float32", "float64", "complex64", "complex128",
]  # fmt: skip

DTYPES: tuple[DType, ...] = get_args(DType)
INTEGERS: tuple[DType, ...] = ("int64", "int32", "int16", "int8", "uint8")
HALVES: tuple[DType, ...] = ("float16", "bfloat16")
FLOATS: tuple[DType, ...] = ("float32", "float64", *HALVES)
COMPLEXES: tuple[DType, ...] = ("complex64", "complex128")
WIDEST: tuple[DType, ...] = ("int64", "float64", "complex128")  # their real numbers have 64 bits
ORDERED = INTEGERS + FLOATS
INEXACT = FLOATS + COMPLEXES
NUMBERS = INTEGERS + INEXACT


class Precision(NamedTuple):
    rounding: float  # relative error allowed to one operation
    whole: float  # every whole number up to this is representable
    largest: float
    underflow: float  # absolute error allowed to one operation near zero


def _precision(dtype: DType) -> Precision:
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    # eps is twice the unit roundoff. The spare half pays for the reference's own float64 rounding.
    eps = float(info.eps)
    if dtype in COMPLEXES:  # a complex product is several real operations
        return Precision(3 * eps, 0.5 / eps, float(info.max) / 4, 4 * float(info.tiny))
    # TensorFlow and JAX flush subnormals to zero, except in float16.
    underflow = info.smallest_subnormal if dtype == "float16" else info.tiny
    return Precision(eps, 2 / eps, float(info.max), float(underflow))


PRECISION = {dtype: _precision(dtype) for dtype in INEXACT}

# bfloat16 travels as float32, which holds it exactly, so a worker needs nothing but NumPy.
STORAGE: dict[str, np.dtype[Any]] = {dtype: np.dtype("float32" if dtype == "bfloat16" else dtype) for dtype in DTYPES}
# What the reference computes in.
WORKING = STORAGE | dict.fromkeys(FLOATS, np.dtype("float64")) | dict.fromkeys(COMPLEXES, np.dtype("complex128"))


def stored(values: Array, dtype: DType) -> Array:
    """Round `values` to `dtype`, in the NumPy type that carries it."""
    if dtype == "bfloat16":
        values = values.astype(ml_dtypes.bfloat16)
    return values.astype(STORAGE[dtype])
