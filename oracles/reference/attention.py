"""The meaning of softmax and attention, with bounds that hold for fused kernels too."""

import numpy as np

from oracles.dtypes import HALVES, PRECISION
from oracles.ops.attention import Attention, Softmax
from oracles.ops.glue import Reduce
from oracles.ops.matmul import Matmul
from oracles.reference.arithmetic import add, multiply, nearly_one, negate, reciprocal, select
from oracles.reference.estimate import Estimate, Link, exact, linked
from oracles.reference.glue import reduced
from oracles.reference.matmul import contraction
from oracles.reference.rounding import finite_magnitude, open_where, rounded
from oracles.reference.rules import Args, rule

# Library exponentials are within a few units in the last place.
_EXP_ROUNDINGS = 4
# ATen's fused kernel takes `exp_u20` in float32, which is named for its 20 units.
_FUSED_EXP_ROUNDINGS = 20


def _softmax(x: Estimate, axis: int, exp_roundings: int) -> Estimate:
    """A weight is largest when its own exponent is as high as it may be, and all the others as low."""
    top = x.value.max(axis, keepdims=True)
    shifted = x.value - top
    # A kernel may scale before it subtracts, so each of the three can round.
    sizes = finite_magnitude(x) + np.abs(top) + np.where(np.isfinite(shifted), np.abs(shifted), 0.0)
    slack = x.errors() + PRECISION[x.dtype].rounding * sizes
    plain, high, low = np.exp(shifted), np.exp(shifted + slack), np.exp(shifted - slack)
    value = np.nan_to_num(plain / plain.sum(axis, keepdims=True))
    most = np.fmin(high / low.sum(axis, keepdims=True), 1)
    least = np.nan_to_num(low / high.sum(axis, keepdims=True))
    # The exponential above and those below, their sum, a reciprocal and a product.
    roundings = 2 * exp_roundings + x.shape[axis] + 1
    result = rounded(x.dtype, value, value, np.maximum(most - value, value - least), roundings)
    open_where(result, np.isinf(top) | np.isinf(x.errors()).any(axis, keepdims=True))
    spoiled = (np.isnan(x.value) & np.isfinite(x.errors())).any(axis, keepdims=True)  # through the sum, every weight
    result.value, result.error = np.where(spoiled, np.nan, value), np.where(spoiled, 0.0, result.errors())

    def carry(change: Estimate) -> Estimate:
        weighted = multiply(change, result)
        return add(
            weighted, negate(multiply(result, reduced(Reduce(fn="sum", axes=(axis,), keepdims=True), [weighted])))
        )

    return linked(result, Link(x, carry, carry))


@rule(Softmax)
def softmax(op: Softmax, args: Args) -> Estimate:
    return _softmax(args[0], op.axis, _EXP_ROUNDINGS)


@rule(Attention)
def attention(op: Attention, args: Args) -> Estimate:
    dtype, scale, masks = args[0].dtype, args[3], list(args[4:])
    # A kernel may put the root of the scale on q and on k, and sums v's terms before it normalises them. So whole
    # numbers round too, and their products do not cancel exactly.
    q, k, v = (multiply(x, nearly_one(dtype, (), 1)) for x in args[:3])
    scores = multiply(contraction(Matmul(transpose_b=True), (q, k)), reciprocal(scale) if op.divide else scale)
    if op.causal:
        masks.append(exact("bool", np.tri(scores.shape[-2], scores.shape[-1])))
    for mask in masks:
        scores = add(scores, select(mask, exact(dtype, 0), exact(dtype, -np.inf)) if mask.dtype == "bool" else mask)
        if mask.dtype == "bool":  # a hidden NaN stays if the mask is added, and goes if it selects
            open_where(scores, np.isnan(scores.value) & ~mask.value)
    exp_roundings = _EXP_ROUNDINGS if dtype in HALVES else _FUSED_EXP_ROUNDINGS
    return contraction(Matmul(), (_softmax(scores, -2 if op.over_queries else -1, exp_roundings), v))
