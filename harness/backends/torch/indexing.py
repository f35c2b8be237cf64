"""Indices and keys as PyTorch takes them."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from harness.backends.idioms import coordinate_items, subscript
from harness.backends.site import Operand, Site, listed
from harness.backends.torch.table import arange, in_one_graph, on_device
from oracles.ops.addressing import Addressed, Bounds, Indexed, IndexTuples, Keyed, Windowed
from oracles.ops.keys import advanced_parts_adjacent, parse_slice, place_key, runs_backwards


def index_text(index: Operand, length: int, bounds: Bounds, *, wraps: bool = False, int32: bool = False) -> str:
    """`index` for a function that `wraps` negative ones or not, and takes `int32` or only int64.

    Each change is one that the function's documentation asks for, or that gives `bounds` its meaning.
    """
    text = index.text if index.dtype == "int64" or (int32 and index.dtype == "int32") else f"{index}.long()"
    if not index.size or bounds == "inside" or (bounds == "wrap" and wraps):
        return text
    if bounds == "wrap":
        return f"({text} % {length})"
    clamped = f"{text}.clamp({-length}, {length - 1})"
    return clamped if wraps else f"({clamped} % {length})"


def axis_index(site: Site, op: Indexed, axis: int | None, **accepts: bool) -> str:
    x, index = site.args[:2]
    return index_text(index, x.size if axis is None else x.shape[axis], op.bounds, **accepts)


def window_start(site: Site, op: Windowed) -> str:
    x, start = site.args[:2]
    length = x.shape[op.axis]
    return f"{index_text(start, length, 'clip')}.clamp(max={length - op.size})"


def window_index(site: Site, op: Windowed) -> str:
    return f"({window_start(site, op)} + {arange(site, op.size)})"


class Subscript(NamedTuple):
    """`x.flip(flipped)[items]` names the region."""

    items: list[str]
    flipped: tuple[int, ...] = ()
    tensors_only: bool = False  # so `index_put` takes it
    widened: bool = False  # the region has gained an axis of size 1

    def __str__(self) -> str:
        return listed(self.items) or "()"


def _mask_items(site: Site, mask: Operand, counted: bool) -> list[str]:
    """Dynamo cannot trace past a size that depends on data, so a compiled selection states its count."""
    if not (counted and in_one_graph(site)):
        return [mask.text]
    return [f"torch.nonzero_static({mask}, size={mask.trues})[:, {axis}]" for axis in range(mask.rank)]


def _keyed(site: Site, op: Keyed, indices: list[Operand]) -> Subscript:
    x = site.args[0]
    parts = place_key(op.key, x.rank, [index.type for index in indices])
    # torch applies integers first, where NumPy counts them as advanced. A one-element index restores NumPy's order.
    widen = not advanced_parts_adjacent(parts) and (any(i.rank for i in indices) or "flag" in [p.kind for p in parts])
    # Only a plain set through a mask gets by without knowing how many elements it names.
    counted = getattr(op, "combine", None) != "set" or site.differentiating or len(indices) > 1
    items, flipped = [], []
    for kind, item, axis, _, arg in parts:
        if kind == "array":
            text = index_text(indices[arg], x.shape[axis], op.bounds, wraps=True, int32=True)
            items.append(text + "[None]" * (widen and not indices[arg].rank))
        elif kind == "mask":
            items += _mask_items(site, indices[arg], counted)
        elif kind == "int" and widen:
            items.append(f"torch.tensor([{item}]{on_device(site)})")
        elif runs_backwards(item):
            last, taken = x.shape[axis] - 1, range(x.shape[axis])[parse_slice(str(item))]
            forwards = f"{last - taken.start}:{last - taken.stop}:{-taken.step}"
            items.append(":" if item == "::-1" else forwards)
            flipped.append(axis)
        else:
            items.append(str(item))
    return Subscript(items, tuple(flipped), all(part.kind in ("array", "mask") for part in parts) and bool(parts))


def as_subscript(site: Site, op: Addressed, indices: list[Operand]) -> Subscript | None:
    """The region as `x[...]`, where it can be written so."""
    lacks_axis = [index.rank == isinstance(op, IndexTuples) for index in indices]
    if isinstance(op, Windowed) or not in_one_graph(site) or not any(lacks_axis):
        return _subscript(site, op, indices)
    # A rank-0 index is read as a Python number, which Dynamo cannot trace.
    lifted = [
        i.derived(f"{i}[None]", (1, *i.shape)) if lacks else i for i, lacks in zip(indices, lacks_axis, strict=True)
    ]
    key = _subscript(replace(site, args=[site.args[0], *lifted]), op, lifted)
    return key and key._replace(widened=all(lacks_axis))


def _subscript(site: Site, op: Addressed, indices: list[Operand]) -> Subscript | None:
    x = site.args[0]
    if isinstance(op, Keyed):
        return _keyed(site, op, indices)
    if isinstance(op, Windowed):
        return Subscript([subscript(op.axis % x.rank, window_index(site, op))], tensors_only=op.axis % x.rank == 0)
    assert isinstance(op, Indexed)
    written = partial(index_text, bounds=op.bounds, wraps=True, int32=True)
    items = coordinate_items(op, x, indices[0], partial(arange, site), written)
    return Subscript(items, tensors_only=":" not in items) if items else None
