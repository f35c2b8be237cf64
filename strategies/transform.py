"""Recipes that wrap a sub-program: vmap and the derivatives."""

import math

from oracles.dtypes import FLOATS
from oracles.ops import glue
from oracles.ops.transform import Grad, Jacobian, Jvp, Vjp, Vmap
from oracles.tensor_type import TensorType, without_axis
from strategies.builder import BodyBuilder, Builder, Value, need
from strategies.operands import operand
from strategies.recipe import Recipe, recipe
from strategies.steps import fill_body

MAX_DEPTH = 2
# The reference loops over lanes and Jacobian rows, so these bound its cost.
MAX_LOOPED_LANES = 40
_MAX_JACOBIAN_SIDE = 24


@recipe("vmap", 7)
def vmap(build: Builder, x: Value) -> Value:
    need(build.depth < MAX_DEPTH)
    choose = build.choose
    axis = None if not x.rank or choose.chance(15) else choose.below(x.rank) if choose.chance(45) else 0
    count = build.size() if axis is None else x.shape[axis]
    need(not build.depth or build.lanes * count <= MAX_LOOPED_LANES)
    inner = BodyBuilder(build, count)
    start = inner.parameter(x, x.type if axis is None else TensorType(x.dtype, without_axis(x.shape, axis)), axis)
    result = fill_body(inner, inner.keep(start))
    if all(axis is None for axis in inner.in_axes):  # the result ignores the batch
        inner.parameter(build.argument(TensorType(x.dtype, (count,))), TensorType(x.dtype, ()), 0)
    out_axis = choose.signed_axis(choose.below(result.rank + 1), result.rank + 1) if choose.chance(30) else 0
    body = inner.body(result)
    return build.add_transform(Vmap, inner.passed, result, body=body, in_axes=tuple(inner.in_axes), out_axis=out_axis)


def differentiable_body(build: Builder, x: Value, fill: Recipe) -> tuple[BodyBuilder, Value]:
    need(x.dtype in FLOATS and build.lanes <= MAX_LOOPED_LANES)
    inner = BodyBuilder(build)
    result = fill(inner, inner.keep(inner.parameter(x, x.type)))
    need(result.dtype in FLOATS)
    return inner, result if result.dtype == x.dtype else inner.add(glue.Cast, result, dtype=x.dtype)


def derivative_of(build: Builder, x: Value, fill: Recipe) -> Value:
    inner, result = differentiable_body(build, x, fill)
    sizes = math.prod(x.shape), math.prod(result.shape)
    # Under another derivative, it may be gone through once for each row of that one.
    small = min(sizes) > 0 and max(sizes) * build.lanes * (1 + 2 * build.derivatives) <= _MAX_JACOBIAN_SIDE
    kind = build.choose.weighted({Grad: 2, Vjp: 3, Jvp: 4, Jacobian: 4 * small})
    seed = [operand(build, x.dtype, (x if kind is Jvp else result).shape)] if kind.seeded else []
    mode = {"mode": build.choose.pick(("reverse", "forward"))} if kind is Jacobian else {}
    return build.add_transform(kind, inner.passed + seed, result, body=inner.body(result), **mode)


@recipe(None, 0, makes="grad vjp jvp jacobian detach")
def derivative(build: Builder, x: Value) -> Value:
    need(build.depth < MAX_DEPTH and not build.differentiating)
    return derivative_of(build, x, fill_body)
