"""Recipes that read and write by a pattern: the `layout` family."""

import math

from oracles.dtypes import FLOATS, DType
from oracles.ops import layout
from oracles.tensor_type import TensorType
from strategies.builder import Builder, Value, need
from strategies.data import Among, Indices
from strategies.operands import number, operand, scalar
from strategies.recipe import recipe
from strategies.update import finish_write


def _axis(build: Builder, x: Value) -> int:
    need(x.rank)
    return build.choose.between(-x.rank, x.rank - 1)


@recipe("layout", 4)
def pad(build: Builder, x: Value) -> Value:
    choose, axis = build.choose, _axis(build, x)
    length = x.shape[axis]
    mode = choose.weighted({"constant": 3, "edge": bool(length), "reflect": length > 1, "wrap": bool(length)})
    most = {"reflect": length - 1, "wrap": length}.get(mode, math.inf)
    before, after = (min(build.size(least=1), most) if choose.chance(65) else 0 for _ in range(2))
    value = choose.pick((0, 1) if x.dtype == "bool" else (0, 0, 1, 7)) if mode == "constant" else 0
    return build.add(layout.Pad, x, axis=axis, before=before, after=after, mode=mode, value=value)


@recipe("layout", 4)
def repeat(build: Builder, x: Value) -> Value:
    choose = build.choose
    return build.add(
        layout.Repeat, x, axis=_axis(build, x), times=choose.pick((2, 3, 2, 4, 1)), whole=choose.chance(50)
    )


@recipe("layout", 3)
def diagonal(build: Builder, x: Value) -> Value:
    need(x.rank > 1)
    choose = build.choose
    first, second = choose.shuffled(range(x.rank))[:2]
    need(x.shape[first] and x.shape[second])
    offset = choose.between(-min(x.shape[first] - 1, 3), min(x.shape[second] - 1, 3)) if choose.chance(50) else 0
    return build.add(layout.Diagonal, x, axes=(first, choose.signed_axis(second, x.rank)), offset=offset)


@recipe("layout", 2)
def unfold(build: Builder, x: Value, view: bool = False) -> Value:
    choose, axis = build.choose, _axis(build, x)
    need(x.shape[axis])
    size = min(choose.pick((2, 3, 1, max(1, x.shape[axis] // 2))), x.shape[axis])
    return build.add(layout.Unfold, x, axis=axis, size=size, step=choose.pick((1, 2, size, 3)), view=view)


@recipe("layout", 2)
def as_strided(build: Builder, x: Value, view: bool = False) -> Value:
    choose, size = build.choose, math.prod(x.shape)
    need(size)
    offset = choose.below(min(size, 4)) if choose.chance(35) else 0
    room, shape, strides = size - 1 - offset, list[int](), list[int]()
    for _ in range(choose.pick((2, 1, 2, 3))):
        stride = choose.pick((1, 2, x.shape[-1] if x.rank else 1, 3, 0))
        length = min(build.size(least=1), room // stride + 1 if stride else 3)
        room -= (length - 1) * stride
        shape, strides = [length, *shape], [stride, *strides]
    return build.add(layout.Strided, x, shape=tuple(shape), strides=tuple(strides), offset=offset, view=view)


@recipe("layout", 3)
def embedding_bag(build: Builder, x: Value) -> Value:
    need(x.rank == 2 and all(x.shape) and x.dtype in FLOATS)
    choose, shape = build.choose, build.shape(2, max(4, build.features.max_elements // build.lanes // x.shape[1]))
    need(all(shape))
    index = build.argument(TensorType(choose.pick(("int64", "int32")), shape), Indices(x.shape[:1]))
    function = choose.pick(("sum", "sum", "mean", "max"))
    weights = [operand(build, x.dtype, shape)] if function == "sum" and choose.chance(40) else []
    padding = choose.below(min(x.shape[0], 3)) if function != "max" and choose.chance(35) else None
    return build.add(layout.EmbeddingBag, x, index, *weights, fn=function, padding=padding)


def _span(build: Builder, length: int) -> list[Value]:
    dtype: DType = build.choose.pick(("int64", "int32"))
    starts, stops = [0, 1, length // 2], [length // 2, length - 1, length]
    if build.features.bounds != ("inside",):  # from the end, past it, and the wrong way round
        starts, stops = [*starts, -2, -length - 1, length], [*stops, -1, length + 2, 0]
    return [build.argument(TensorType(dtype, ()), Among(tuple(numbers))) for numbers in (starts, stops)]


@recipe("layout", 1)
def span_sum(build: Builder, x: Value) -> Value:
    axis = _axis(build, x)
    return build.add(layout.SpanSum, number(build, x), *_span(build, x.shape[axis]), axis=axis)


@recipe("layout", 2)
def span_fill(build: Builder, x: Value) -> Value:
    need(x.rank)
    axes = tuple(sorted(build.choose.shuffled(range(x.rank))[: build.choose.pick((1, 1, 2))]))
    return finish_write(build, layout.SpanFill, x, [*_span(build, x.shape[axes[0]]), scalar(build, x.dtype)], axes=axes)
