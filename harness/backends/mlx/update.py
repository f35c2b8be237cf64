"""MLX spellings of writes.

An assignment changes the one array that it names. A slice is a copy, so a write through a view is lowered.
"""

import numpy as np

from harness.backends.idioms import fills_other_axes, flat_write, region_of, spread, sum_over_count
from harness.backends.mlx.indexing import as_subscript, index_text, untracked, window_start
from harness.backends.mlx.table import SPELLINGS, dtype_text, standard
from harness.backends.site import Code, Operand, Options, Site
from oracles.dtypes import INTEGERS, DType
from oracles.ops import update
from oracles.ops.keys import sole_part

_METHODS = {"add": "add", "mul": "multiply", "min": "minimum", "max": "maximum"}
_AUGMENTED = {"add": "+=", "mul": "*="}
_BY_SUBSCRIPT = "setitem at augmented"


def _neutral(combine: update.Combine, dtype: DType) -> str:
    """What cannot change the outcome."""
    if combine in ("add", "mul"):
        return "False" if dtype == "bool" else str(int(combine == "mul"))
    if dtype in INTEGERS:
        return str(np.iinfo(dtype).max if combine == "min" else np.iinfo(dtype).min)
    return "mx.inf" if combine == "min" else "-mx.inf"


def _given(values: Operand) -> str:
    return values.scalar or values.text


def _assigned(site: Site, tail: str) -> Code:
    """A statement that starts with the result: `x` itself if the step is in place, and otherwise a copy of it."""
    x = site.args[0]
    copying = () if site.out == x.text else (f"{site.out} = mx.array({x})",)
    return Code(None, (*copying, site.out + tail))


def _combined(site: Site, op: update.Write, x: str, key: str, values: str, purpose: str = "start") -> Code:
    if op.combine == "mean":
        adding = op.replace(combine="add")
        total = _combined(site, adding, x, key, values)
        count = _combined(site, adding, f"mx.ones_like({x})", key, "1", "count")
        return Code(f"({total.expression} / {count.expression})", total.before + count.before)
    call = f".at[{key}].{_METHODS[op.combine]}({values})"
    if op.include_self:
        return Code(x + call)
    start = site.temporary(purpose)
    return Code(
        start + call, (f"{start} = mx.array({x})", f"{start}[{key}] = {_neutral(op.combine, site.result.dtype)}")
    )


def _subscripted(site: Site, op: update.Write) -> Options:
    x, *indices, values = site.args
    if (key := as_subscript(site, op, indices)) is None:
        return
    if op.combine == "set":
        yield "setitem", _assigned(site, f"[{key}] = {_given(values)}")
        return
    yield "at", _combined(site, op, x.text, key, _given(values))
    distinct = op.unique or isinstance(op, update.PutWindow) or all(index.dtype == "bool" for index in indices)
    if distinct and op.include_self and op.combine in _AUGMENTED:
        yield "augmented", _assigned(site, f"[{key}] {_AUGMENTED[op.combine]} {_given(values)}")


def _flat(site: Site, op: update.Write, positions: str, values: Operand) -> Options:
    """For a write that no key can name. `positions` count through all of the elements."""
    x, flat = site.args[0], site.temporary("flat")
    if op.combine == "set":
        code = Code(flat, (f"{flat} = {x}.flatten()", f"{flat}[{positions}] = {_given(values)}"))
    else:
        code = _combined(site, op, f"{x}.flatten()", positions, _given(values))
    yield "flat", Code(f"{code.expression}.reshape({x.shape})", code.before)


@SPELLINGS.of(update.Scatter, f"put_along_axis {_BY_SUBSCRIPT}")
def scatter(site: Site, op: update.Scatter) -> Options:
    x, index, values = site.args
    if op.combine == "set" and fills_other_axes(site, op):
        positions = index_text(op, index, x.shape[op.axis])
        yield "put_along_axis", f"mx.put_along_axis({x}, {positions}, {values}, {op.axis})"
    yield from _subscripted(site, op)


@SPELLINGS.of(update.Put, f"flat put_along_axis {_BY_SUBSCRIPT}")
def put(site: Site, op: update.Put) -> Options:
    x, index, values = site.args
    yield from _subscripted(site, op)
    if op.axis is None:
        positions = index_text(op, index, x.size)
        yield from _flat(site, op, positions, values)
        if op.combine == "set":
            listing = ".flatten()" * (index.rank != 1)
            given = f"{spread(site, values, index.shape)}{listing}" if values.rank else values
            yield "put_along_axis", f"mx.put_along_axis({x}, {positions}{listing}, {given}, None)"


@SPELLINGS.of(update.ScatterNd, f"flat {_BY_SUBSCRIPT}")
def scatter_nd(site: Site, op: update.ScatterNd) -> Options:
    x, index, _ = site.args
    yield from _subscripted(site, op)
    if not index.shape[-1]:
        positions, values = flat_write(site, op, f"mx.arange({x.size}).reshape({x.shape})")
        yield from _flat(site, op, positions.text, values)


@SPELLINGS.of(update.Assign, f"masked {_BY_SUBSCRIPT}")
def assign(site: Site, op: update.Assign) -> Options:
    x, *indices, values = site.args
    part = sole_part(op.key, x.rank, [index.type for index in indices])
    if op.combine == "set" and part and part.kind == "mask" and not part.axis:
        # Values that are no scalar are used up, one slice for each True, and are not broadcast.
        given = spread(site, values, region_of(site, op)) if values.rank else _given(values)
        yield "masked", _assigned(site, f"[{untracked(indices[0])}] = {given}")
    yield from _subscripted(site, op)


@SPELLINGS.of(update.PutWindow, f"slice_update {_BY_SUBSCRIPT}")
def put_window(site: Site, op: update.PutWindow) -> Options:
    x, start, values = site.args
    if op.combine == "set" and not start.mapped:  # vmap refuses a start that differs between lanes
        window = spread(site, values, region_of(site, op))
        yield "slice_update", f"mx.slice_update({x}, {window}, {window_start(site, op)}, ({op.axis},))"
    yield from _subscripted(site, op)


@SPELLINGS.of(update.MaskedFill, "where masked")
def masked_fill(site: Site, op: update.MaskedFill) -> Options:
    x, mask, value = site.args
    yield from standard(site)
    if mask.shape == x.shape:
        yield "masked", _assigned(site, f"[{untracked(mask)}] = {_given(value)}")


@SPELLINGS.of(update.Segment, "at sum_over_count")
def segment(site: Site, op: update.Segment) -> Options:
    if op.combine == "mean":
        yield from sum_over_count(site, op)
        return
    data, ids = site.args
    start = f"mx.full({site.result.shape}, {_neutral(op.combine, data.dtype)}, {dtype_text(data.dtype)})"
    yield "at", f"{start}.at[{untracked(ids)}].{_METHODS[op.combine]}({data})"
