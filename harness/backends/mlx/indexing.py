"""Indices and keys as MLX takes them."""

import math

from harness.backends.idioms import coordinate_items, subscript
from harness.backends.site import Operand, Site, listed
from oracles.listing import key_text
from oracles.ops.addressing import Addressed, Indexed, Keyed, Windowed
from oracles.ops.keys import place_key


def untracked(index: Operand) -> str:
    """MLX refuses to differentiate with respect to an index or a mask, and its message asks for this call."""
    return f"mx.stop_gradient({index})" if index.differentiated else index.text


def _wide(index: Operand) -> str:
    return untracked(index) + ".astype(mx.int64)" * (index.dtype != "int64")


def index_text(op: Indexed, index: Operand, length: int) -> str:
    """Every function wraps a negative index, and none checks or clamps one."""
    return f"mx.clip({_wide(index)}, {-length}, {length - 1})" if op.bounds == "clip" else untracked(index)


def window_start(site: Site, op: Windowed) -> str:
    x, start = site.args[:2]
    length, wide = x.shape[op.axis], _wide(start)
    return f"mx.clip(mx.where({wide} < 0, {wide} + {length}, {wide}), 0, {length - op.size})"


def _mask_text(mask: Operand) -> str:
    """Only an assignment takes a mask, and there is no `nonzero`. The sort is stable."""
    if mask.array is not None and mask.trues:
        return listed(f"mx.array({places.tolist()})" for places in mask.array.nonzero())
    if mask.rank == 1:
        return f"mx.argsort(~{untracked(mask)})[:{mask.trues}]"
    flat = f"mx.argsort(~{untracked(mask)}.flatten())[:{mask.trues}]"
    sizes = [max(size, 1) for size in mask.shape]
    return listed(f"{flat} // {math.prod(sizes[axis + 1 :])} % {size}" for axis, size in enumerate(sizes))


def as_subscript(site: Site, op: Addressed, indices: list[Operand]) -> str | None:
    """The region as the text in `x[...]`, where it can be written so."""
    x = site.args[0]
    if isinstance(op, Keyed):
        texts = [
            _mask_text(indices[part.arg])
            if part.kind == "mask"
            else index_text(op, indices[part.arg], x.shape[part.axis])
            for part in place_key(op.key, x.rank, [index.type for index in indices])
            if part.item == "@"
        ]
        return key_text(op.key, texts)
    if isinstance(op, Windowed):
        return subscript(op.axis % x.rank, f"{window_start(site, op)} + mx.arange({op.size})")
    assert isinstance(op, Indexed)
    items = coordinate_items(op, x, indices[0], "mx.arange({})".format, lambda i, length: index_text(op, i, length))
    return listed(items) if items else None
