"""Recipes for what training does: a backward pass after the buffers have been updated, and second derivatives."""

from oracles.dtypes import FLOATS
from oracles.ops import glue, update
from oracles.ops.transform import Backward
from oracles.tensor_type import TensorType
from strategies.builder import BodyBuilder, Builder, Value, need
from strategies.operands import broadcastable
from strategies.recipe import recipe
from strategies.steps import add_step, fill_body
from strategies.transform import derivative_of, differentiable_body

_READS = {"slice": 4, "unary": 3, "binary": 3, "take": 2, "flip": 1, "copy": 1, "reshape": 1, "transpose": 1}
# Their derivatives are formulas of their own, which must be differentiable in turn.
_BENDING = {"cumulative": 1, "softmax": 1, "segment": 1}


def _curved(build: Builder, x: Value) -> Value:
    """Moving and adding have no second derivative to get wrong, so something must bend."""
    result = fill_body(build, x)
    need(result.dtype in FLOATS)
    form = build.choose.weighted({"as it is": 2, "elementwise": 5, "across": 4})
    if form == "elementwise":
        return build.add(glue.Unary, result, fn=build.choose.pick(("square", "sin")))
    return (add_step(build, result, _BENDING) if form == "across" else None) or result


@recipe("training", 3)
def second_derivative(build: Builder, x: Value) -> Value:
    need(not build.differentiating and build.depth < 2)
    return derivative_of(build, x, lambda inner, start: derivative_of(inner, start, _curved))


@recipe("training", 5)
def backward(build: Builder, x: Value) -> Value:
    """`x` is a buffer: the forward pass uses something that is read from it, and then it is updated."""
    need(not build.depth and x.dtype in FLOATS)
    choose, seen = build.choose, x
    for _ in range(choose.between(0, 3)):
        seen = add_step(build, seen, _READS) or seen
    updated = build.writable(x) and choose.chance(80)
    if updated and build.memory.shared(seen.name, x.name):
        seen = build.add(glue.Unary, seen, fn=choose.pick(("sin", "square", "neg")))

    def forward(inner: Builder, weights: Value) -> Value:
        assert isinstance(inner, BodyBuilder)
        used = inner.keep(inner.parameter(seen, seen.type))
        product = inner.keep(inner.add(glue.Binary, weights, used, fn="mul"))
        return fill_body(inner, product) if choose.chance(75) else product

    # Nothing else may use the parameter or its gradient, so neither is kept for later steps.
    inner, result = differentiable_body(build, build.argument(TensorType(x.dtype, seen.shape)), forward)
    need(not any(build.memory.shared(each.name, x.name) for each in inner.passed) or not updated)
    gradient = build.add_transform(Backward, inner.passed, result, body=inner.body(result))
    build.held.append(gradient)
    if not (updated and build.writable(x)):
        return seen
    change = broadcastable(build, x.dtype, x.shape)
    if build.memory.shared(change.name, x.name):
        change = build.add(glue.Copy, change)
    return build.add_in_place(update.Assign, x, change, key=("...",), combine=choose.pick(("add", "mul", "set")))
