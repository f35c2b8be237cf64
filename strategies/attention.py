"""Recipes for softmax and attention."""

import math

from oracles.dtypes import FLOATS
from oracles.ops import glue
from oracles.ops.attention import Attention, Softmax
from oracles.tensor_type import TensorType
from strategies.builder import Builder, Value, need
from strategies.data import Among
from strategies.operands import narrowed, operand
from strategies.recipe import recipe

_FACTORS = (0.5, 0.25, 0.125, 1.0, 0.375)
_DIVISORS = (2.0, 4.0, 8.0, 1.0, 3.0)
_MOST_PRODUCTS = 300_000


@recipe("attention", 3)
def softmax(build: Builder, x: Value) -> Value:
    need(x.rank and x.dtype in FLOATS)
    axis = build.choose.pick((-1, build.choose.between(-x.rank, x.rank - 1)))
    need(x.shape[axis])
    return build.add(Softmax, x, axis=axis)


def _queries(build: Builder, x: Value) -> Value:
    """Compilers fuse attention at rank 4: batch, heads, positions and features."""
    if x.rank == 4 or (x.rank > 1 and build.choose.chance(30)):
        return x
    if x.rank in (2, 3) and build.choose.chance(40):
        return build.add(glue.Reshape, x, shape=(1,) * (4 - x.rank) + x.shape)
    shape = build.shape(4)[::-1]
    if not build.choose.chance(30):
        return build.keep(build.argument(TensorType(x.dtype, shape)))
    return build.add(glue.Transpose, build.keep(build.argument(TensorType(x.dtype, shape))), axes=(0, 2, 1, 3))


@recipe("attention", 8)
def attention(build: Builder, x: Value) -> Value:
    need(x.dtype in FLOATS)
    choose, q = build.choose, _queries(build, x)
    *batch, queries, features = q.shape
    keys = queries if choose.chance(50) else build.size(least=1)
    need(0 < math.prod(q.shape) * keys * build.lanes <= _MOST_PRODUCTS)
    k = operand(build, q.dtype, (*batch, keys, features))
    v = operand(build, q.dtype, (*batch, keys, features if choose.chance(80) else build.size(least=1)))
    divide = choose.chance(50)
    scales = _DIVISORS if divide else _FACTORS
    if choose.chance(75):
        args = [q, k, v, build.add(glue.Constant, dtype=q.dtype, values=(choose.pick(scales),))]
    else:
        args = [q, k, v, build.argument(TensorType(q.dtype, ()), Among(scales))]
    form = choose.weighted({"plain": 4, "causal": 2, "mask": 2, "bias": 3})
    if form in ("mask", "bias"):
        shape = choose.pick(((*narrowed(build, tuple(batch)), queries, keys), narrowed(build, (*batch, queries, keys))))
        # Mostly True, since a row with nothing to attend to is left open.
        kept = TensorType("bool", shape), Among((1, 1, 1, 0))
        args.append(build.argument(*kept) if form == "mask" else operand(build, q.dtype, shape))
    return build.add(Attention, *args, divide=divide, causal=form == "causal", over_queries=choose.chance(10))
