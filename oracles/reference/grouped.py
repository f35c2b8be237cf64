"""Reading elements by position, and combining elements by group. Every gather, update and reduction is one of these."""

from collections.abc import Callable

import numpy as np

from oracles.dtypes import COMPLEXES, INEXACT, Array
from oracles.reference.estimate import Estimate, Link, linked, positions_of, reshape
from oracles.reference.rounding import finite_magnitude, left_open, open_where, rounded, stays_exact
from oracles.tensor_type import Shape


def read(x: Estimate, positions: Array) -> Estimate:
    """The elements of `x` at flat `positions`."""
    flat = positions.ravel()
    result = x.moved(lambda array: array.ravel()[flat].reshape(positions.shape))
    if not x.order:
        return result

    def pull(cotangent: Estimate) -> Estimate:
        return reshape(total(reshape(cotangent, (-1,)), flat, x.value.size), x.shape)

    return linked(result, Link(x, lambda tangent: read(tangent, positions), pull))


def rearrange(x: Estimate, move: Callable[[Array], Array]) -> Estimate:
    """Apply a NumPy function that only moves elements."""
    return read(x, move(positions_of(x.shape))) if x.order else x.moved(move)


def broadcast(x: Estimate, shape: Shape) -> Estimate:
    return x if x.shape == shape else rearrange(x, lambda array: np.broadcast_to(array, shape))


def total(terms: Estimate, groups: Array, size: int) -> Estimate:
    """Element g of the result sums the flat `terms` whose group is g."""
    value = np.zeros(size, terms.value.dtype)
    np.add.at(value, groups, terms.value)
    result = Estimate(terms.dtype, value)
    carried = 0.0 if terms.error is None else np.bincount(groups, terms.error, size)
    if terms.dtype not in INEXACT:
        return open_where(result, np.asarray(carried) > 0)
    magnitude = np.bincount(groups, finite_magnitude(terms), size)
    if not stays_exact(terms.dtype, [terms], magnitude):
        result = rounded(terms.dtype, value, magnitude, carried, np.maximum(np.bincount(groups, None, size) - 1, 0))
    if terms.dtype in COMPLEXES:
        open_where(result, ~np.isfinite(value))
    return linked(result, Link(terms, lambda t: total(t, groups, size), lambda t: read(t, groups)))


def any_one(terms: Estimate, groups: Array, size: int) -> Estimate:
    """One term of each group. Where there are several, frameworks may keep any."""
    last = np.zeros(size, np.int64)
    last[groups] = np.arange(groups.size)
    result = read(terms, last)
    if groups.size == size:
        return result
    contested = np.bincount(groups, None, size) > 1
    candidates = np.full(size, None) if result.candidates is None else result.candidates
    candidates[contested] = None
    errors = terms.errors()
    for place in np.flatnonzero(contested[groups]):
        inherited = None if terms.candidates is None else terms.candidates[place]
        if candidates[groups[place]] is None:
            candidates[groups[place]] = []
        candidates[groups[place]].extend(inherited or [(terms.value[place].item(), float(errors[place]))])
    # Later arithmetic sees an interval that holds every candidate.
    spread = np.zeros(size)
    kept = result.value[groups]
    gaps = np.abs(terms.value - kept) if terms.dtype in INEXACT else np.where(terms.value == kept, 0.0, np.inf)
    np.maximum.at(spread, groups, np.where(np.isnan(gaps), np.inf, gaps + errors))
    result.error, result.candidates = np.where(contested, spread, result.errors()), candidates
    if not terms.order:
        return result

    def push(tangent: Estimate) -> Estimate:
        return left_open(read(tangent, last), contested)

    def pull(cotangent: Estimate) -> Estimate:
        return left_open(read(cotangent, groups), contested[groups])

    return linked(result, Link(terms, push, pull))
