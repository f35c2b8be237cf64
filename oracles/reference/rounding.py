"""How far a correct floating-point result may lie from the true one."""

from collections.abc import Sequence

import numpy as np

from oracles.dtypes import PRECISION, Array, DType
from oracles.reference.estimate import Estimate, Link, linked


def is_whole(x: Estimate) -> bool:
    return x.error is None and bool((np.rint(x.value) == x.value).all())


def finite_magnitude(x: Estimate) -> Array:
    """|x|, with 0 for NaN and infinity, which sums carry through unharmed."""
    magnitude = np.abs(x.value)
    return np.where(magnitude < np.inf, magnitude, 0.0)


def stays_exact(dtype: DType, operands: Sequence[Estimate], magnitude: Array) -> bool:
    """Whole numbers whose terms add up to little enough: every partial result, in any order, is representable."""
    return bool(magnitude.max(initial=0) <= PRECISION[dtype].whole) and all(map(is_whole, operands))


def rounded(dtype: DType, value: Array, magnitude: Array, carried: Array | float, roundings: Array | int) -> Estimate:
    """A result reached through at most `roundings` operations on terms whose absolute values sum to `magnitude`.

    `carried` is the error that the operands bring. The bound holds in any order, with or without fused or wider
    intermediates. An element that might overflow on the way is left open.
    """
    precision = PRECISION[dtype]
    reach = magnitude + carried
    growth = np.expm1(np.multiply(roundings, np.log1p(precision.rounding)))
    error = carried + growth * reach + np.multiply(roundings, precision.underflow)
    error = np.where(reach * (1 + growth) <= precision.largest, np.where(np.isfinite(value), error, 0.0), np.inf)
    return Estimate(dtype, np.asarray(value), error)


def open_where(x: Estimate, unknown: Array) -> Estimate:
    """Leave those elements of a fresh result open."""
    if unknown.any():
        x.error = np.where(unknown, np.inf, x.errors())
    return x


def left_open(x: Estimate, unknown: Array) -> Estimate:
    """As `open_where`, for a step of a derivative: what is open in it is open in its own derivatives too."""
    if not unknown.any():
        return x

    def carry(change: Estimate) -> Estimate:
        return left_open(change, unknown)

    return linked(open_where(x.detached(), unknown), Link(x, carry, carry))


def with_zero_tangents(tangent: Estimate, product: Estimate) -> Estimate:
    """Forward mode may give a constant factor a tangent of 0, and multiply that by a factor that has overflowed."""
    return left_open(tangent, ~np.isfinite(np.abs(product.value) + product.errors()))


def uncertain(*operands: Estimate) -> Array:
    """Where any operand is not known exactly. Integers have no small errors, so their results are then open."""
    return np.asarray(sum(x.error for x in operands if x.error is not None)) > 0
