"""Indices that the program computes, as a model does: by arithmetic, from scores, or by searching."""

import math

from oracles.dtypes import ORDERED, DType
from oracles.ops import glue, order
from oracles.tensor_type import Shape, TensorType, with_axis, with_size
from strategies.builder import Builder, Value
from strategies.data import ASCENDING, Indices
from strategies.operands import operand

_LONGEST_RANKED = 40  # the reference reads once for each candidate of a tie


def _by_number(build: Builder, x: Value, function: glue.BinaryFunction, number: int) -> Value:
    return build.add(glue.Binary, x, build.add(glue.Constant, dtype=x.dtype, values=(number,)), fn=function)


def _score_dtype(build: Builder) -> DType:
    dtype = build.choose.pick(build.features.dtypes)
    return dtype if dtype in ORDERED else "float32"


def _from_data(build: Builder, shape: Shape, length: int) -> Value:
    numbers = [value for value in build.pool if value.dtype in ("int32", "int64") and value.shape == shape]
    source = build.choose.pick(numbers) if numbers else build.argument(TensorType("int64", shape), Indices((99,)))
    return _by_number(build, source, "mod", length)


def _from_positions(build: Builder, shape: Shape, length: int) -> Value:
    choose, largest = build.choose, math.prod(shape) - 1
    alike = [(x, axis) for x in build.pool for axis, size in enumerate(x.shape) if size == largest + 1]
    if alike:
        x, axis = choose.pick(alike)
        index = build.add(order.Arange, x, axis=axis)
    else:
        index = build.add(order.Arange, count=largest + 1)
    for _ in range(choose.between(0, 2)):
        number = choose.pick((2, 3, 1, 5))
        reach: dict[glue.BinaryFunction, int] = {
            "floordiv": largest // number,
            "mul": largest * number,
            "add": largest + number,
        }
        function = choose.pick(list(reach))
        index, largest = _by_number(build, index, function, number), reach[function]
    if largest >= length:
        index = _by_number(build, index, "mod", length)
    return index if index.shape == shape else build.add(glue.Reshape, index, shape=shape)


def _from_a_mask(build: Builder, shape: Shape, length: int) -> Value:
    """Positions among the tokens that are not padding."""
    mask = build.argument(TensorType("bool", shape))
    counts = build.add(order.Cumulative, mask, fn="sum", axis=-1, dtype=build.choose.pick(("int64", "int32")))
    return counts if shape[-1] < length else _by_number(build, counts, "min", length - 1)


def _from_the_best(build: Builder, shape: Shape, length: int) -> Value:
    choose, axis = build.choose, build.choose.between(-len(shape) - 1, len(shape))
    scores = operand(build, "bool" if choose.chance(15) else _score_dtype(build), with_axis(shape, axis, length))
    return build.add(order.ArgReduce, scores, fn=choose.pick(("max", "min")), axis=axis)


def _from_a_ranking(build: Builder, shape: Shape, length: int) -> Value:
    choose = build.choose
    axis = choose.pick([axis for axis, size in enumerate(shape) if size <= length][::-1])
    scores, count = operand(build, _score_dtype(build), with_size(shape, axis, length)), shape[axis]
    options = {"descending": choose.chance(60), "stable": choose.chance(50), "count": count if count < length else None}
    return build.add(order.Argsort, scores, axis=axis, **options)


def _from_buckets(build: Builder, shape: Shape, length: int) -> Value:
    dtype = _score_dtype(build)
    edges = build.argument(TensorType(dtype, (length - 1,)), ASCENDING)
    return build.add(order.Searchsorted, edges, operand(build, dtype, shape), right=build.choose.chance(50))


def computed_index(build: Builder, shape: Shape, length: int) -> Value:
    """Of `shape`, which is not empty, and inside an axis of `length`."""
    if not build.features.ordered_indices:
        return _from_data(build, shape, length)
    few = length <= _LONGEST_RANKED
    sources = {
        _from_positions: 4,
        _from_the_best: 3 * few,
        _from_a_ranking: 4 * (few and min(shape, default=length + 1) <= length),
        _from_buckets: 2 * (1 < length <= _LONGEST_RANKED),
        _from_a_mask: 2 * bool(shape),
    }
    return build.choose.weighted(sources)(build, shape, length)
