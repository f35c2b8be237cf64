"""Arithmetic on estimates. Each function carries the error bound, and records its derivative."""

import numpy as np

from oracles.dtypes import COMPLEXES, INEXACT, PRECISION, WORKING, Array, DType
from oracles.reference.estimate import Estimate, Link, exact, join, linked, positions_of, unchanged
from oracles.reference.grouped import broadcast, read, total
from oracles.reference.rounding import finite_magnitude, open_where, rounded, stays_exact, uncertain, with_zero_tangents
from oracles.tensor_type import Shape

# Derivative formulas for min, max and products divide by a count or a factor, where the reference does not.
FORMULA_ROUNDINGS = 4
# Library sines are within a few units in the last place.
_SINE_ROUNDINGS = 4


def aligned(*operands: Estimate) -> list[Estimate]:
    if all(x.shape == operands[0].shape for x in operands):
        return list(operands)
    shape = np.broadcast_shapes(*(x.shape for x in operands))
    return [broadcast(x, shape) for x in operands]


def scaled_by(source: Estimate, factor: Estimate) -> Link:
    """The link of an element-wise function whose slope is `factor`."""
    return Link(source, lambda t: multiply(t, factor), lambda t: multiply(t, factor))


def add(a: Estimate, b: Estimate) -> Estimate:
    a, b = aligned(a, b)
    result = Estimate(a.dtype, np.asarray(a.value + b.value))
    if a.dtype not in INEXACT:
        return open_where(result, uncertain(a, b))
    magnitude = finite_magnitude(a) + finite_magnitude(b)
    if not stays_exact(a.dtype, (a, b), magnitude):
        result = rounded(a.dtype, result.value, magnitude, a.errors() + b.errors(), 1)
    if a.dtype in COMPLEXES:
        open_where(result, ~np.isfinite(result.value))
    return linked(result, Link(a, unchanged, unchanged), Link(b, unchanged, unchanged))


def negate(x: Estimate) -> Estimate:
    return linked(Estimate(x.dtype, np.asarray(np.negative(x.value)), x.error), Link(x, negate, negate))


def conjugate(x: Estimate) -> Estimate:
    return Estimate(x.dtype, np.asarray(np.conj(x.value)), x.error) if x.dtype in COMPLEXES else x


def multiply(a: Estimate, b: Estimate) -> Estimate:
    a, b = aligned(a, b)
    result = Estimate(a.dtype, np.asarray(a.value * b.value))
    if a.dtype not in INEXACT:
        return open_where(result, uncertain(a, b))
    if not stays_exact(a.dtype, (a, b), np.abs(result.value)):
        size_a, size_b, error_a, error_b = finite_magnitude(a), finite_magnitude(b), a.errors(), b.errors()
        result = rounded(a.dtype, result.value, size_a * size_b, error_a * (size_b + error_b) + error_b * size_a, 1)
        # Compilers fold a product with zero, so NaN or infinity times what may be zero is open.
        doubtful = (np.abs(a.value) <= error_a) | (np.abs(b.value) <= error_b) | (a.dtype in COMPLEXES)
        open_where(result, doubtful & ~np.isfinite(result.value))
    if not (a.order or b.order):
        return result

    def link(source: Estimate, factor: Estimate) -> Link:
        return Link(source, lambda t: with_zero_tangents(multiply(t, factor), result), lambda t: multiply(t, factor))

    return linked(result, link(a, b), link(b, a))


def _doubled_on_the_way(x: Estimate) -> Estimate:
    """`x`, open where twice it may overflow. So are its derivatives."""
    result = open_where(x.detached(), 2 * (np.abs(x.value) + x.errors()) > PRECISION[x.dtype].largest)
    return linked(result, Link(x, _doubled_on_the_way, _doubled_on_the_way))


def square(x: Estimate) -> Estimate:
    """Frameworks double the change or `x` before they multiply the two, which overflows sooner than `x * x` does."""
    result = multiply(x.detached(), x.detached())

    def carry(change: Estimate) -> Estimate:
        return multiply(add(change, change), _doubled_on_the_way(x))

    return linked(result, Link(x, lambda tangent: with_zero_tangents(carry(tangent), result), carry))


def _divided(x: Estimate, count: Array | int) -> Estimate:
    inverse = np.asarray(1 / count, WORKING[x.dtype])
    return multiply(x, rounded(x.dtype, inverse, np.abs(inverse), 0.0, 2))


def mean(terms: Estimate, groups: Array, size: int) -> Estimate:
    """Of each group. Its terms may be divided before they are summed, and then they no longer cancel."""
    counts = np.bincount(groups, None, size).astype(np.float64)
    result = _divided(total(terms.detached(), groups, size), counts)
    result.error = np.maximum(result.errors(), total(_divided(terms.detached(), counts[groups]), groups, size).errors())
    # A gradient is spread before it is divided, so that its own gradient is divided before it is summed.
    link = Link(terms, lambda t: mean(t, groups, size), lambda t: _divided(read(t, groups), counts[groups]))
    return linked(result, link)


def absolute(x: Estimate) -> Estimate:
    result = Estimate(x.dtype, np.asarray(np.abs(x.value)), x.error)
    if not x.order:
        return result
    return linked(result, scaled_by(x, open_where(exact(x.dtype, np.sign(x.value)), result.value <= x.errors())))


def sine(x: Estimate, quarter_turns: int = 0) -> Estimate:
    """Each derivative is a quarter of a turn ahead."""
    value = (np.cos if quarter_turns % 2 else np.sin)(x.value) * (-1 if quarter_turns % 4 > 1 else 1)
    # Range reduction may cost one rounding of the argument, and the slope is at most 1.
    carried = x.errors() + PRECISION[x.dtype].rounding * finite_magnitude(x)

    def carry(change: Estimate) -> Estimate:
        return multiply(change, sine(x, quarter_turns + 1))

    result = rounded(x.dtype, value, np.nan_to_num(np.abs(value)), carried, _SINE_ROUNDINGS)
    return linked(result, Link(x, carry, carry))


def reciprocal(x: Estimate) -> Estimate:
    size, error = np.abs(x.value), x.errors()
    carried = np.where(size > error, error / (size * (size - error)), np.inf)

    def carry(change: Estimate) -> Estimate:
        return multiply(multiply(negate(change), result), result)

    result = linked(rounded(x.dtype, 1 / x.value, 1 / size, carried, 1), Link(x, carry, carry))
    return result


def nearly_one(dtype: DType, shape: Shape, roundings: Array | int) -> Estimate:
    """As a factor, it stands for roundings that a framework's formula has and the reference's lacks."""
    return rounded(dtype, np.ones(shape), np.ones(shape), 0.0, roundings)


def less(a: Estimate, b: Estimate) -> Estimate:
    a, b = aligned(a, b)
    result = Estimate("bool", np.asarray(a.value < b.value))
    if a.error is None and b.error is None:
        return result
    gap = np.abs(a.value.astype(np.float64) - b.value)
    return open_where(result, uncertain(a, b) & ~(gap > a.errors() + b.errors()))


def select(condition: Estimate, a: Estimate, b: Estimate) -> Estimate:
    condition, a, b = aligned(condition, a, b)
    places = positions_of(a.shape)
    result = read(join([a, b]), np.where(condition.value, places, places + places.size))
    unknown = uncertain(condition)
    if not unknown.any():
        return result
    doubt = open_where(exact(a.dtype, np.zeros(a.shape)), unknown)
    opened = open_where(Estimate(a.dtype, result.value, result.error), unknown)
    carry = Link(result, unchanged, unchanged)
    return linked(opened, carry, scaled_by(a, doubt), scaled_by(b, doubt))


def cast(x: Estimate, dtype: DType) -> Estimate:
    if dtype == x.dtype:
        return x
    if dtype in INEXACT:
        # The value stays unrounded, since a compiler may drop a cast that only loses precision.
        result = Estimate(dtype, x.value.astype(WORKING[dtype]), x.error)
        magnitude = finite_magnitude(result)
        widens = x.dtype in INEXACT and PRECISION[dtype].whole >= 2 * PRECISION[x.dtype].whole
        widens = widens and PRECISION[dtype].largest >= PRECISION[x.dtype].largest
        if not widens and not stays_exact(dtype, [result], magnitude):
            result = rounded(dtype, result.value, magnitude, x.errors(), 1)
        return linked(result, Link(x, lambda t: cast(t, dtype), lambda t: cast(t, x.dtype)))
    result = Estimate(dtype, x.value.astype(dtype))
    if x.dtype not in INEXACT:
        return open_where(result, uncertain(x))
    low, high = x.value - x.errors(), x.value + x.errors()
    if dtype == "bool":
        return open_where(result, uncertain(x) & ~((low > 0) | (high < 0)))
    info = np.iinfo(dtype)
    return open_where(result, ~((np.trunc(low) == np.trunc(high)) & (low >= info.min) & (high < info.max)))


def extremum(terms: Estimate, groups: Array, size: int, largest: bool) -> Estimate:
    """The largest or smallest term of each group, none of them empty. NaN wins."""
    value = np.zeros(size, terms.value.dtype)
    value[groups] = terms.value
    (np.maximum if largest else np.minimum).at(value, groups, terms.value)
    result = Estimate(terms.dtype, value)
    if terms.error is not None:
        result.error = np.zeros(size)
        np.maximum.at(result.error, groups, terms.error)
    if not terms.order:
        return result
    # Frameworks share a tie in different ways, so its derivative is open.
    contends = ~(np.abs(terms.value - value[groups]) > 2 * result.errors()[groups])
    winners = np.bincount(groups, contends, size)[groups]
    # JAX finds the share of a scatter's old element, the first of its group, by taking 1 / n from 1 for each of the n
    # updates that name it, winners or not. So a loser's share is only 0 to within rounding.
    subtractions = winners.copy()
    _, firsts, counts = np.unique(groups, return_index=True, return_counts=True)
    subtractions[firsts] = np.maximum(winners[firsts], counts - 1)
    slope = rounded(terms.dtype, contends * 1.0, np.ones(contends.shape), 0.0, FORMULA_ROUNDINGS + subtractions - 1)
    # They find the winner by comparing it with the result, which fails if an overflow has made that NaN.
    open_where(slope, contends & ((winners > 1) | np.isinf(result.errors()[groups])))
    link = Link(terms, lambda t: total(multiply(t, slope), groups, size), lambda t: multiply(read(t, groups), slope))
    return linked(result, link)
