"""The meaning of writes."""

from collections.abc import Callable

import numpy as np

from oracles.dtypes import HALVES, PRECISION, Array
from oracles.errors import require
from oracles.ops.gather import Take
from oracles.ops.update import Combine, MaskedFill, Segment, Write
from oracles.reference.addressing import addressed_positions, certain
from oracles.reference.arithmetic import extremum, mean, multiply, nearly_one, select
from oracles.reference.estimate import Estimate, exact, join, reshape, unchanged
from oracles.reference.grouped import any_one, broadcast, read, total
from oracles.reference.products import product
from oracles.reference.rounding import finite_magnitude, open_where, rounded
from oracles.reference.rules import Args, rule

# A rounding here is twice the unit roundoff, so these cover a sum by pairs of as many terms as a tensor may have.
_WIDE_ROUNDINGS = 12


def combined(x: Estimate, positions: Array, values: Estimate, combine: Combine, include_self: bool) -> Estimate:
    """`x` with `values` combined into it at flat `positions`."""
    targets, size = positions.ravel(), x.value.size
    plain = x.error is None and values.error is None and not (x.order or values.order)
    if combine == "set" and plain and len(set(named := targets.tolist()) - {-1}) == len(named):
        value = x.value.flatten()  # the common case, without the bookkeeping
        value[positions] = values.value
        return Estimate(x.dtype, value.reshape(x.shape))
    landing = np.flatnonzero(targets >= 0)
    takes_part = np.ones(size, bool)
    takes_part[targets[landing]] = include_self and combine != "set"
    old = np.flatnonzero(takes_part)
    terms = read(join([x, broadcast(values, positions.shape)]), np.concatenate([old, size + landing]))
    groups = np.concatenate([old, targets[landing]])
    if combine in ("min", "max"):
        return reshape(extremum(terms, groups, size, combine == "max"), x.shape)
    if combine == "mean":  # the terms are counted in their own dtype, which may not hold the count
        counts = np.bincount(groups, None, size)
        miscounted = nearly_one(x.dtype, (size,), counts * (counts > PRECISION[x.dtype].whole))
        return reshape(multiply(mean(terms, groups, size), miscounted), x.shape)
    return reshape({"set": any_one, "add": total, "mul": product}[combine](terms, groups, size), x.shape)


def _summed_widely(x: Estimate, positions: Array, values: Estimate, include_self: bool) -> Estimate:
    """In single precision, or else in blocks or pairs: however many terms there are, few roundings are narrow."""

    def summed(change: Callable[[Estimate], Estimate]) -> Estimate:
        return combined(change(x), positions, change(values), "add", include_self)

    result = summed(unchanged)
    if result.error is not None:
        carried = summed(lambda each: Estimate("float32", each.value, each.error)).errors()
        magnitude = summed(lambda each: exact("float64", finite_magnitude(each))).value
        bound = rounded(x.dtype, result.value, magnitude, carried, _WIDE_ROUNDINGS)
        result.error = np.minimum(result.error, bound.errors())
    return result


def _combined_by(op: Write | Segment, x: Estimate, positions: Array, values: Estimate, include_self: bool) -> Estimate:
    if op.wide and op.combine == "add" and x.dtype in HALVES:
        return _summed_widely(x, positions, values, include_self)
    return combined(x, positions, values, op.combine, include_self)


@rule(Write)
def written(op: Write, args: Args) -> Estimate:
    x, *indices, values = args
    positions = addressed_positions(op, x.shape, indices)
    if op.unique or op.sorted:
        flat = positions.ravel()
        require((flat >= 0).all(), "`unique` and `sorted` allow no dropped index")
        require(not op.unique or np.unique(flat).size == flat.size, "`unique` is set, but an element is written twice")
        require(not op.sorted or _ascends(op, indices), "`sorted` is set, but the indices do not ascend")
    return _combined_by(op, x, positions, values, op.include_self)


def _ascends(op: Write, indices: Args) -> bool:
    if len(indices) != 1 or len(indices[0].shape) != 1 or op.op not in ("put", "assign"):
        return False
    index = certain(indices[0]).astype(np.int64)
    return bool((index >= 0).all() and (np.diff(index) >= 0).all())


@rule(MaskedFill)
def masked_fill(op: MaskedFill, args: Args) -> Estimate:
    x, mask, value = args
    return select(mask, value, x)


@rule(Segment)
def segment(op: Segment, args: Args) -> Estimate:
    data, ids = args
    shape = (op.count, *data.shape[1:])
    positions = addressed_positions(Take(), shape, [ids])
    if op.sorted:
        ascending = ids.value.size and (np.diff(ids.value.astype(np.int64)) >= 0).all()
        require(ascending and ids.value[-1] == op.count - 1, "`sorted` needs ascending ids that end at count - 1")
    start = exact(data.dtype, np.full(shape, op.combine == "mul"))
    result = _combined_by(op, start, positions, data, include_self=False)
    if op.combine in ("min", "max"):  # an empty one may be any constant, so its derivative is still 0
        return open_where(result, np.bincount(positions.ravel(), minlength=start.value.size).reshape(shape) == 0)
    return result
