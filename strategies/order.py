"""Recipes that sort, search and accumulate. `computed_indices` makes the same steps where an index is wanted."""

import math
from typing import Any

from oracles.dtypes import ORDERED, DType
from oracles.ops import glue, order
from oracles.ops.gather import Gather
from oracles.tensor_type import TensorType
from strategies.builder import Builder, Value, need
from strategies.data import ASCENDING
from strategies.operands import condition, number, scalar
from strategies.recipe import recipe

_MOST_RANKED = 3000  # elements; the reference lists the candidates of each tie
_LONGEST_PRODUCT = 17


def _axis(build: Builder, x: Value) -> int:
    """Often the longest, since a kernel is vectorised or split only along one that is long enough."""
    need(x.rank and x.dtype in (*ORDERED, "bool"))
    longest = build.choose.signed_axis(x.shape.index(max(x.shape)), x.rank)
    return build.choose.pick((-1, longest, longest, build.choose.between(-x.rank, x.rank - 1)))


def _sorting(build: Builder, x: Value) -> dict[str, Any]:
    axis, choose = _axis(build, x), build.choose
    count = choose.pick((1, x.shape[axis] // 2, 2, x.shape[axis])) if choose.chance(45) else None
    need(count is None or 0 < count <= x.shape[axis])
    return {"axis": axis, "count": count, "descending": choose.chance(75 if count else 35)}


@recipe("order", 3)
def sort(build: Builder, x: Value) -> Value:
    return build.add(order.Sort, number(build, x), **_sorting(build, x))


@recipe("order", 3)
def argsort(build: Builder, x: Value) -> Value:
    need(math.prod(x.shape) * build.lanes <= _MOST_RANKED)
    options = _sorting(build, x)
    index = build.add(order.Argsort, number(build, x), stable=build.choose.chance(55), **options)
    if not (build.differentiating or build.choose.chance(50)):
        return index
    source = x if build.choose.chance(50) else build.argument(TensorType(x.dtype, x.shape))
    return build.add(Gather, source, index, axis=options["axis"])


@recipe("order", 3)
def arg_reduce(build: Builder, x: Value) -> Value:
    axis = _axis(build, x)
    need(x.shape[axis] and not build.differentiating)
    scores = condition(build, x) if build.choose.chance(20) else x
    return build.add(
        order.ArgReduce, scores if scores.shape == x.shape else x, fn=build.choose.pick(("max", "min")), axis=axis
    )


@recipe("order", 2)
def searchsorted(build: Builder, x: Value) -> Value:
    need(x.dtype in ORDERED and math.prod(x.shape) * build.lanes <= _MOST_RANKED and not build.differentiating)
    (length,) = build.shape(1, 300)
    need(length)
    if build.choose.chance(30):
        edges = build.add(order.Sort, build.argument(TensorType(x.dtype, (length,))))
    else:
        edges = build.argument(TensorType(x.dtype, (length,)), ASCENDING)
    return build.add(order.Searchsorted, edges, x, right=build.choose.chance(50))


@recipe("order", 5)
def cumulative(build: Builder, x: Value) -> Value:
    axis, choose = _axis(build, x), build.choose
    affordable = x.shape[axis] <= _LONGEST_PRODUCT and math.prod(x.shape) * build.lanes <= _MOST_RANKED
    multiplies = affordable and choose.chance(65 if build.differentiating else 30)  # a sum's derivative is constant
    options = {"fn": "prod" if multiplies else "sum", "axis": axis, "reverse": choose.chance(15)}
    if x.dtype in ORDERED and not choose.chance(25):
        return build.add(order.Cumulative, x, **options)
    # Counting, as for positions: of a mask, or of a constant.
    dtype: DType = x.dtype if x.dtype in ORDERED else choose.pick(("int64", "int32", "float32"))
    if choose.chance(35):
        counted = scalar(build, choose.pick(("bool", "int32", "float32")), x.shape)
    else:
        counted = x if x.dtype == "bool" else build.argument(TensorType("bool", x.shape))
    counts = build.add(order.Cumulative, counted, dtype=dtype, **options)
    return build.add(glue.Binary, x, counts, fn="mul") if x.dtype == dtype and choose.chance(50) else counts


@recipe("order", 2)
def arange(build: Builder, x: Value) -> Value:
    """A term that depends on the position."""
    need(x.rank and x.dtype in ORDERED)
    positions = build.add(order.Arange, x, axis=-1)
    if build.choose.chance(40):
        period = build.add(glue.Constant, dtype="int64", values=(build.choose.between(2, 5),))
        positions = build.add(glue.Binary, positions, period, fn=build.choose.pick(("floordiv", "mod")))
    if x.dtype != "int64":
        positions = build.add(glue.Cast, positions, dtype=x.dtype)
    return build.add(glue.Binary, x, positions, fn=build.choose.pick(("add", "mul")))
