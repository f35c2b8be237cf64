"""Recipes for loops and branches that carry a state."""

import math

from oracles.dtypes import COMPLEXES, NUMBERS, ORDERED, DType
from oracles.ops import glue, loops
from oracles.ops.gather import Take, Window
from oracles.ops.update import Put, PutWindow
from oracles.tensor_type import TensorType, broadcasts_to
from strategies.builder import BodyBuilder, Builder, Value, need
from strategies.data import Indices
from strategies.operands import broadcastable, number, operand
from strategies.recipe import recipe
from strategies.steps import add_step
from strategies.transform import MAX_DEPTH, MAX_LOOPED_LANES

_MOST_PASSES = 5  # a Python loop is unrolled when it is compiled
_KEEPING_THE_SHAPE = {"binary": 6, "unary": 3, "flip": 1, "where": 1, "assign_slice": 1, "put": 1}


def _inner(build: Builder, state: Value, passes: int) -> tuple[BodyBuilder, Value]:
    need(build.depth < MAX_DEPTH and build.lanes * passes <= MAX_LOOPED_LANES and math.prod(state.shape))
    inner = BodyBuilder(build, passes=passes)
    return inner, inner.keep(inner.parameter(state, state.type))


def _changed(build: Builder, x: Value) -> Value:
    """Something of the type of `x`, by way of any recipe."""
    recipes = build.features.recipes if build.choose.chance(50) else _KEEPING_THE_SHAPE
    result = add_step(build, x, recipes) or x
    if result.dtype != x.dtype:
        need(result.dtype not in COMPLEXES or x.dtype in COMPLEXES)
        result = build.add(glue.Cast, result, dtype=x.dtype)
    if result.shape == x.shape:
        return result
    need(x.dtype in NUMBERS)
    if not broadcasts_to(result.shape, x.shape):
        result = build.add(glue.Reduce, result, fn="sum")
    return build.add(glue.Binary, x, result, fn="add")


def _slice_at(build: Builder, x: Value, index: Value, axis: int, as_window: bool) -> Value:
    if as_window:
        return build.keep(build.add(Window, x, index, axis=axis, size=1))
    return build.keep(build.add(Take, x, index, axis=axis))


def _next_cache(build: Builder, state: Value, index: Value, axis: int, spare: int) -> Value:
    """Read at the index, from the state or from a sequence beside it, and write at or after the index."""
    choose, as_window = build.choose, build.choose.chance(50)
    source = state if choose.chance(60) else build.argument(state.type)
    row = _slice_at(build, source, index, axis, as_window)
    row = _changed(build, row) if source is state or choose.chance(50) else row
    if spare and choose.chance(60):
        index = build.add(glue.Binary, index, build.add(glue.Constant, dtype=index.dtype, values=(1,)), fn="add")
    where = {"axis": axis, "combine": choose.pick(("set", "add")) if state.dtype in NUMBERS else "set"}
    if as_window:
        return build.add(PutWindow, state, index, row, size=1, **where)
    return build.add(Put, state, index, row, unique=build.differentiating, **where)


@recipe("loop", 5)
def loop(build: Builder, x: Value) -> Value:
    choose = build.choose
    axis = choose.below(x.rank) if x.rank and choose.chance(75) else None
    length = choose.between(1, 7) if axis is None else x.shape[axis]
    need(length)
    step, stop = choose.pick((1, 1, 1, 1, 2, 3, 4)), max(1, length - choose.below(2))
    start = min(choose.pick((1, 2)), stop - 1) if choose.chance(45) else 0
    stop = min(stop, start + step * _MOST_PASSES)
    inner, state = _inner(build, x, len(range(start, stop, step)))
    dtype: DType = choose.pick(("int32", "int64"))
    index = inner.steering(TensorType(dtype, ()))
    inner.index_pool.append((index, Indices((stop,))))
    if axis is not None:
        result = _next_cache(inner, state, index, axis, length - stop)
    else:
        need(x.dtype in NUMBERS)
        counter = index if dtype == x.dtype else inner.add(glue.Cast, index, dtype=x.dtype)
        result = inner.add(glue.Binary, _changed(inner, state), counter, fn="add")
    if choose.chance(60):
        until = build.add(glue.Constant, dtype=dtype, values=(stop,))
    else:
        until = build.argument(TensorType(dtype, ()), Indices((stop + 2,)))
    body = inner.body(result, index)
    return build.add_transform(loops.Loop, [*inner.passed, until], result, body=body, start=start, stop=stop, step=step)


@recipe("loop", 4)
def scan(build: Builder, x: Value) -> Value:
    """Over the rows of `x`, so that scans can follow each other as the layers of a recurrent model do."""
    need(x.rank and 0 < x.shape[0] <= 2 * _MOST_PASSES)
    choose, x = build.choose, number(build, x)
    inner, state = _inner(build, operand(build, x.dtype, x.shape[1:]), x.shape[0])
    row = inner.keep(inner.steering(state.type))
    pair = [_changed(inner, each) if choose.chance(55) else each for each in (state, row)]
    functions: tuple[glue.BinaryFunction, ...] = ("add", "add", "sub", "mul", "max" if x.dtype in ORDERED else "add")
    result = inner.add(glue.Binary, *pair, fn=choose.pick(functions))
    body = inner.body(result, row)
    return build.add_transform(loops.Scan, [*inner.passed, x], result, body=body, reverse=choose.chance(25))


@recipe("loop", 2)
def cond(build: Builder, x: Value) -> Value:
    inner, state = _inner(build, x, 1)
    result = _changed(inner, state)
    need(result is not state)
    if x.dtype in ORDERED and build.choose.chance(40):
        sides = operand(build, x.dtype, ()), broadcastable(build, x.dtype, ())
        predicate = build.add(glue.Binary, *sides, fn="less")
    else:
        predicate = build.argument(TensorType("bool", ()))
    return build.add_transform(loops.Cond, [*inner.passed, predicate], result, body=inner.body(result))
