"""The meaning of padding, repeats, diagonals, sliding windows, strides, bags and spans."""

from typing import Any

import numpy as np

from oracles.case import View
from oracles.dtypes import Array
from oracles.ops import glue, layout
from oracles.ops.gather import Take
from oracles.reference.addressing import certain
from oracles.reference.arithmetic import multiply, reciprocal, select
from oracles.reference.estimate import Estimate, exact, join, positions_of, reshape
from oracles.reference.gather import gathered
from oracles.reference.glue import reduced
from oracles.reference.grouped import read, rearrange
from oracles.reference.rules import Args, rule
from oracles.tensor_type import Shape, with_size


@rule(layout.Pad)
def padded(op: layout.Pad, args: Args) -> Estimate:
    (x,) = args
    widths = [(0, 0)] * len(x.shape)
    widths[op.axis] = op.before, op.after
    beyond: dict[str, Any] = {"constant_values": x.value.size} if op.mode == "constant" else {}
    grid = positions_of(x.shape)
    if grid.size or beyond:
        return read(join([x, exact(x.dtype, [op.value])]), np.pad(grid, widths, op.mode, **beyond))
    return reshape(x, op.result([x.type]).shape)


@rule(layout.Repeat)
def repeated(op: layout.Repeat, args: Args) -> Estimate:
    counts = with_size((1,) * len(args[0].shape), op.axis, op.times)
    return rearrange(args[0], lambda a: np.tile(a, counts) if op.whole else np.repeat(a, op.times, op.axis))


@rule(layout.Diagonal)
def diagonal(op: layout.Diagonal, args: Args) -> Estimate:
    return rearrange(args[0], lambda array: array.diagonal(op.offset, *op.axes))


@rule(layout.Unfold)
def unfolded(op: layout.Unfold, args: Args) -> Estimate:
    (x,) = args
    windows = np.lib.stride_tricks.sliding_window_view(positions_of(x.shape), op.size, op.axis)
    return read(x, windows[(*[slice(None)] * (op.axis % len(x.shape)), slice(None, None, op.step))])


@rule(layout.Strided)
def strided(op: layout.Strided, args: Args) -> Estimate:
    return read(args[0], View("", op.shape, op.strides, op.offset).positions())


@rule(layout.EmbeddingBag)
def bagged(op: layout.EmbeddingBag, args: Args) -> Estimate:
    table, index, *weights = args
    kept = np.asarray(certain(index) != op.padding)[..., None]
    rows = gathered(Take(), (table, index))
    for weight in weights:
        rows = multiply(rows, reshape(weight, kept.shape))
    rows = select(exact("bool", kept), rows, exact(table.dtype, 0))
    if op.fn == "mean":  # the terms may be divided first, and then they no longer cancel
        rows = multiply(rows, reciprocal(exact(table.dtype, np.maximum(kept.sum(1, keepdims=True), 1))))
    return reduced(glue.Reduce(fn="max" if op.fn == "max" else "sum", axes=(1,)), [rows])


def _inside(shape: Shape, axes: Shape, start: Estimate, stop: Estimate) -> Estimate:
    span = slice(int(certain(start)), int(certain(stop)))
    key = [slice(None)] * len(shape)
    for axis in axes:
        key[axis] = span
    mask: Array = np.zeros(shape, bool)
    mask[tuple(key)] = True
    return exact("bool", mask)


@rule(layout.SpanSum)
def span_sum(op: layout.SpanSum, args: Args) -> Estimate:
    x, start, stop = args
    terms = select(_inside(x.shape, (op.axis,), start, stop), x, exact(x.dtype, 0))
    return reduced(glue.Reduce(fn="sum", axes=(op.axis,)), [terms])


@rule(layout.SpanFill)
def span_fill(op: layout.SpanFill, args: Args) -> Estimate:
    x, start, stop, value = args
    return select(_inside(x.shape, op.axes, start, stop), value, x)
