"""The meaning of sorting, searching and running sums. An index that a tie or rounding leaves open has candidates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oracles.dtypes import INEXACT, PRECISION, Array
from oracles.errors import require
from oracles.ops.order import Arange, ArgReduce, Argsort, Cumulative, Searchsorted, Sort, Sorting
from oracles.reference.arithmetic import FORMULA_ROUNDINGS, cast, nearly_one, scaled_by
from oracles.reference.estimate import Estimate, Link, exact, linked, positions_of, reshape
from oracles.reference.grouped import read, rearrange
from oracles.reference.products import product
from oracles.reference.rounding import finite_magnitude, left_open, open_where, rounded, stays_exact
from oracles.reference.rules import Args, rule

_MOST_CANDIDATES = 40  # with more, an index is simply open


def _axis_last(x: Estimate, axis: int) -> Estimate:
    return rearrange(x, lambda array: np.moveaxis(array, axis, -1))


def _axis_back(x: Estimate, axis: int, count: int | None = None) -> Estimate:
    return rearrange(x, lambda array: np.moveaxis(array[..., :count], -1, axis))


def _one_of(index: Array, choices: Iterator[tuple[tuple[int | slice, ...], Array]]) -> Estimate:
    """`index`, where each place in `choices` may hold any of the numbers beside it."""
    result = exact("int64", index)
    for place, numbers in choices:
        if result.error is None or result.candidates is None:
            result.error, result.candidates = np.zeros(index.shape), np.full(index.shape, None)
        result.error[place] = np.inf
        if numbers.size <= _MOST_CANDIDATES:
            result.candidates[(*place, ...)].fill([(number, 0.0) for number in numbers.tolist()])
    return result


@rule(Arange)
def counted(op: Arange, args: Args) -> Estimate:
    return exact("int64", np.arange(op.result([x.type for x in args]).size))


@rule(ArgReduce)
def place_of_extremum(op: ArgReduce, args: Args) -> Estimate:
    x = _axis_last(args[0].detached(), op.axis)
    index = np.asarray((np.argmax if op.fn == "max" else np.argmin)(x.value, -1))
    if x.error is None:
        return exact("int64", index)
    best, best_error = (np.take_along_axis(array, index[..., None], -1) for array in (x.value * 1.0, x.error))
    slack = x.error + best_error
    # Beside an open element nothing is sure, since it may be NaN. A sure NaN or infinity has no error to close a gap.
    contends = ((slack > 0) & (np.abs(x.value - best) <= slack)) | np.isinf(slack) | (x.value == best)
    doubtful = (contends & (slack > 0)).any(-1) & (contends.sum(-1) > 1) | np.isinf(x.error).any(-1)
    np.put_along_axis(contends, index[..., None], True, -1)
    return _one_of(index, ((place, np.flatnonzero(contends[place])) for place in map(tuple, np.argwhere(doubtful))))


class _Order(NamedTuple):
    """Of each line along the last axis."""

    ranking: Array
    error: Array  # the largest in the line
    close: Array  # for each pair of neighbours, whether they are equal or rounding could exchange them


def _order(op: Sorting, x: Estimate) -> _Order:
    if op.descending:  # equal elements keep their order
        index = x.shape[-1] - 1 - np.argsort(x.value[..., ::-1], -1, kind="stable")[..., ::-1]
    else:
        index = np.argsort(x.value, -1, kind="stable")
    values, error = np.take_along_axis(x.value, index, -1), x.errors().max(-1, keepdims=True, initial=0)
    a, b = values[..., :-1], values[..., 1:]
    near = (error > 0) & (np.abs(a * 1.0 - b) <= 2 * error)
    return _Order(index, error, (a == b) | ((a != a) & (b != b)) | near | np.isinf(error))


@rule(Argsort)
def sorting_indices(op: Argsort, args: Args) -> Estimate:
    index, error, close = _order(op, _axis_last(args[0].detached(), op.axis))
    loose = close & (error > 0) if op.stable else close

    def runs() -> Iterator[tuple[tuple[int | slice, ...], Array]]:
        for line in map(tuple, np.argwhere(loose.any(-1))):
            for start, last in np.flatnonzero(np.diff(loose[line], prepend=False, append=False)).reshape(-1, 2):
                place = (*line, slice(start, last + 1))
                yield place, index[place]

    return _axis_back(_one_of(index, runs()), op.axis, op.count)


@rule(Sort)
def sorted_values(op: Sort, args: Args) -> Estimate:
    x = _axis_last(args[0], op.axis)
    index, error, close = _order(op, x)
    moved = read(x, np.take_along_axis(positions_of(x.shape), index, -1))
    # The k-th smallest moves by no more than the element that moves most.
    result = Estimate(x.dtype, moved.value, None if x.error is None else np.broadcast_to(error, x.shape).copy())
    if x.order:
        tied = np.zeros(x.shape, bool)
        tied[..., 1:] |= close
        tied[..., :-1] |= close

        def carry(change: Estimate) -> Estimate:
            """Either of two tied elements may get the change, and so its own derivative too."""
            return left_open(change, tied)

        linked(result, Link(moved, carry, carry))
    return _axis_back(result, op.axis, op.count)


@rule(Searchsorted)
def searched(op: Searchsorted, args: Args) -> Estimate:
    edges, values = args
    unknown = bool(np.isinf(edges.errors()).any() or (edges.value != edges.value).any())
    require(unknown or (edges.value[:-1] <= edges.value[1:]).all(), "the edges must ascend")
    index = np.asarray(np.searchsorted(edges.value, values.value, "right" if op.right else "left"))
    slack = edges.errors().max() + values.errors()
    lost = np.asarray(unknown | np.isinf(slack) | (values.value != values.value))
    low = np.where(lost, 0, np.searchsorted(edges.value, values.value - slack, "left"))
    high = np.where(lost, edges.value.size, np.searchsorted(edges.value, values.value + slack, "right"))
    doubtful = map(tuple, np.argwhere((lost | (slack > 0)) & (low < high)))
    return _one_of(index, ((place, np.arange(low[place], high[place] + 1)) for place in doubtful))


def _mirrored(x: Estimate) -> Estimate:
    return rearrange(x, lambda array: array[..., ::-1])


def _running_sum(x: Estimate) -> Estimate:
    result, carried = Estimate(x.dtype, x.value.cumsum(-1, x.value.dtype)), x.errors().cumsum(-1)
    if x.dtype not in INEXACT:
        return open_where(result, carried > 0)
    if not stays_exact(x.dtype, [x], magnitude := finite_magnitude(x).cumsum(-1)):
        result = rounded(x.dtype, result.value, magnitude, carried, np.arange(x.shape[-1]))
    return linked(result, Link(x, _running_sum, lambda change: _mirrored(_running_sum(_mirrored(change)))))


def _running_product(x: Estimate) -> Estimate:
    if x.order:
        # torch divides a change by its factor and multiplies it by the whole product, which may have underflowed.
        precision, sizes = PRECISION[x.dtype], np.where(x.value == 0, 1, np.minimum(np.abs(x.value), 1))
        faint = sizes.prod(-1, keepdims=True) < precision.underflow / precision.rounding
        slope = open_where(nearly_one(x.dtype, x.shape, x.shape[-1] + FORMULA_ROUNDINGS), faint)
        x = linked(x.detached(), scaled_by(x, slope))
    places, (ends, factors) = positions_of(x.shape), np.tril_indices(x.shape[-1])
    return reshape(product(read(x, places[..., factors].ravel()), places[..., ends].ravel(), places.size), x.shape)


@rule(Cumulative)
def running(op: Cumulative, args: Args) -> Estimate:
    x = _axis_last(cast(args[0], op.dtype or args[0].dtype), op.axis)
    accumulate = _running_sum if op.fn == "sum" else _running_product
    return _axis_back(_mirrored(accumulate(_mirrored(x))) if op.reverse else accumulate(x), op.axis)
