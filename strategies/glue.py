"""Recipes for the steps between the families."""

import math

from oracles.dtypes import COMPLEXES, FLOATS, DType
from oracles.ops import glue
from oracles.tensor_type import with_axis, with_size
from strategies.builder import Builder, Value, need
from strategies.operands import broadcastable, number, operand
from strategies.recipe import recipe


@recipe(None, 2)
def reshape(build: Builder, x: Value, view: bool = False) -> Value:
    choose, shape = build.choose, list(x.shape)
    even = x.rank > 0 and shape[-1] % 2 == 0
    form = choose.weighted(
        {"flat": 2, "insert": 3, "merge": 3 * (x.rank > 1), "split": 2 * even, "reverse": 2, "squeeze": 1}
    )
    if form == "flat":
        shape = [math.prod(shape)]
    elif form == "insert":
        shape.insert(choose.below(x.rank + 1), 1)
    elif form == "split":
        shape[-1:] = choose.shuffled([2, shape[-1] // 2])
    elif form == "merge":
        axis = choose.below(x.rank - 1)
        shape[axis : axis + 2] = [shape[axis] * shape[axis + 1]]
    else:
        shape = shape[::-1] if form == "reverse" else [size for size in shape if size != 1]
    if shape and all(shape) and choose.chance(50):
        shape[choose.below(len(shape))] = -1
    return build.add(glue.Reshape, x, shape=tuple(shape), view=view)


@recipe(None, 2)
def transpose(build: Builder, x: Value) -> Value:
    need(x.rank > 1)
    axes = build.choose.shuffled(range(x.rank)[::-1])
    return build.add(glue.Transpose, x, axes=tuple(axes))


@recipe(None, 1)
def flip(build: Builder, x: Value) -> Value:
    need(x.rank)
    return build.add(glue.Flip, x, axis=build.choose.between(-x.rank, x.rank - 1))


@recipe(None, 2)
def broadcast(build: Builder, x: Value) -> Value:
    shape = tuple(build.size() if size == 1 else size for size in x.shape)
    if shape == x.shape or build.choose.chance(30):
        shape = with_axis(shape, 0, build.size())
    return build.add(glue.Broadcast, x, shape=shape)


@recipe(None, 1)
def concat(build: Builder, x: Value) -> Value:
    need(x.rank)
    axis = build.choose.between(-x.rank, x.rank - 1)
    others = [
        operand(build, x.dtype, with_size(x.shape, axis, build.size())) for _ in range(build.choose.between(1, 2))
    ]
    return build.add(glue.Concat, *build.choose.shuffled([x, *others]), axis=axis)


@recipe(None, 1)
def cast(build: Builder, x: Value) -> Value:
    options: tuple[DType, ...] = (*build.features.dtypes, "float32", "float64", "int32")
    if x.dtype in COMPLEXES or build.differentiating:
        options = COMPLEXES if x.dtype in COMPLEXES else tuple(dtype for dtype in options if dtype in FLOATS)
    others = [dtype for dtype in options if dtype != x.dtype]
    return build.add(glue.Cast, x, dtype=x.dtype if build.choose.chance(15) else build.choose.pick(others))


@recipe(None, 1)
def copy(build: Builder, x: Value) -> Value:
    return build.add(glue.Copy, x)


@recipe(None, 0)
def detach(build: Builder, x: Value) -> Value:
    """A product with one detached factor, so that some derivative remains."""
    need(build.differentiating and x.dtype in FLOATS)
    return build.add(glue.Binary, x, build.add(glue.Detach, x), fn="mul")


@recipe(None, 2)
def unary(build: Builder, x: Value) -> Value:
    x = number(build, x)
    functions = [name for name, dtypes in glue.UNARY_DTYPES.items() if x.dtype in dtypes]
    return build.add(glue.Unary, x, fn=build.choose.pick(functions))


@recipe(None, 4, makes="binary constant")
def binary(build: Builder, x: Value) -> Value:
    x = number(build, x)
    weights: dict[glue.BinaryFunction, int] = {"add": 4, "mul": 5, "sub": 1, "max": 1, "min": 1}
    function = build.choose.weighted({name: n for name, n in weights.items() if x.dtype in glue.BINARY_DTYPES[name]})
    return build.add(glue.Binary, *build.choose.shuffled([x, broadcastable(build, x.dtype, x.shape)]), fn=function)


@recipe(None, 3)
def reduce(build: Builder, x: Value) -> Value:
    choose, x = build.choose, number(build, x)
    need(x.rank)
    axes = None if choose.chance(15) else choose.shuffled(range(x.rank)[::-1])[: choose.pick((1, 1, 1, 2))]
    weights: dict[glue.ReduceFunction, int] = {"sum": 6, "mean": 2, "max": 1, "min": 1}
    if not all(x.shape[axis] for axis in axes or range(x.rank)):
        weights = {"sum": 1}
    function = choose.weighted({name: n for name, n in weights.items() if x.dtype in glue.REDUCE_DTYPES[name]})
    signed = axes and tuple(choose.signed_axis(axis, x.rank) for axis in axes)
    return build.add(glue.Reduce, x, fn=function, axes=signed, keepdims=bool(axes) and choose.chance(25))
