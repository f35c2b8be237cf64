"""PyTorch spellings of writes, each in place or out of place.

vmap runs a few of them as a loop, which refuses to run no times, so those are not offered where there are no lanes.
"""

from harness.backends.idioms import flat_write, region_of, reshaped, spread
from harness.backends.site import Code, Operand, Option, Options, Site, keywords, listed
from harness.backends.torch.indexing import as_subscript, axis_index, window_index
from harness.backends.torch.table import SPELLINGS, allows_out, arange, into_out, on_device
from oracles.dtypes import COMPLEXES
from oracles.ops import update
from oracles.ops.keys import is_basic, is_whole, parse_slice, sole_part
from oracles.tensor_type import with_size

_REDUCTIONS = {"add": "sum", "mul": "prod", "min": "amin", "max": "amax", "mean": "mean"}
_AUGMENTED = {"set": "=", "add": "+=", "mul": "*="}
_MOST_LISTED = 6
_BY_SUBSCRIPT = "setitem augmented index_put flat"


def _method(site: Site, name: str, *args: object) -> str:
    return f"{site.args[0]}.{name}{'_' * site.in_place}({listed(args)})"


def stored_back(site: Site, expression: str) -> str:
    """An out-of-place result, copied back if the step is in place."""
    return f"{site.args[0]}.copy_({expression})" if site.in_place else expression


def _can_assign(site: Site) -> bool:
    """vmap cannot write what varies between lanes into a tensor that does not."""
    x, *others = site.args
    if site.lanes and site.forward_mode:  # the tangent is written too, and it may not vary with the lanes
        return False
    return all(other.mapped <= (frozenset() if x.transformed else x.mapped) for other in others)


def statement(site: Site, tail: str, flipped: tuple[int, ...] = ()) -> Code:
    """`x` followed by `tail`, applied to `x` itself or to a clone."""
    x, axes = site.args[0], listed(flipped)
    if flipped:
        mirror = site.temporary("flipped")
        return Code(stored_back(site, f"{mirror}.flip({axes})"), (f"{mirror} = {x}.flip({axes})", mirror + tail))
    return Code(None, (f"{x}{tail}",) if site.in_place else (f"{site.out} = {x}.clone()", site.out + tail))


def _reduction(op: update.Write) -> str:
    return f'"{_REDUCTIONS[op.combine]}"{keywords(include_self=None if op.include_self else False)}'


def _by_subscript(site: Site, op: update.Write) -> Options:
    _, *indices, values = site.args
    key = as_subscript(site, op, indices)
    if key and op.include_self and not key.widened:
        distinct = op.unique or isinstance(op, update.PutWindow) or all(i.dtype == "bool" for i in indices)
        if _can_assign(site) and op.combine in _AUGMENTED and (op.combine == "set" or distinct):
            tail = f"[{key}] {_AUGMENTED[op.combine]} {values.scalar or values}"
            yield "setitem" if op.combine == "set" else "augmented", statement(site, tail, key.flipped)
        if key.tensors_only and op.combine in ("set", "add"):
            accumulate = ["accumulate=True"] * (op.combine == "add")
            yield "index_put", _method(site, "index_put", f"({key},)", values, *accumulate)


def _flat(site: Site, op: update.Write) -> Options:
    x = site.args[0]
    positions, values = flat_write(site, op, f"{arange(site, x.size)}.reshape({x.shape})")

    def flat(call: str) -> Option:
        return "flat", stored_back(site, f"{x}.flatten().{call}.reshape({x.shape})")

    args = f"0, {positions}, {values}"
    option = flat(f"scatter({args})" if op.combine == "set" else f"scatter_reduce({args}, {_reduction(op)})")
    if site.mode.lacks(site, option) and op.combine in ("set", "add") and op.include_self:
        option = flat(f"index_put(({positions},), {values}{keywords(accumulate=op.combine == 'add' or None)})")
    yield option


@SPELLINGS.of(update.Scatter, f"scatter scatter_value scatter_add scatter_reduce out {_BY_SUBSCRIPT}")
def scatter(site: Site, op: update.Scatter) -> Options:
    x, index, values = site.args
    where, source = f"{op.axis}, {axis_index(site, op, op.axis)}", spread(site, values, index.shape)
    if op.combine == "set":
        yield "scatter", _method(site, "scatter", where, source)
        if values.scalar:
            yield "scatter_value", _method(site, "scatter", where, values.scalar)
        if allows_out(site):
            yield "out", into_out(site, f"torch.scatter({x}, {where}, {source})")
    else:
        if op.combine == "add" and op.include_self:
            yield "scatter_add", _method(site, "scatter_add", where, source)
        yield "scatter_reduce", _method(site, "scatter_reduce", where, source, _reduction(op))
    yield from _by_subscript(site, op)
    yield from _flat(site, op)


def _by_rows(site: Site, op: update.Write, axis: int, index: str, count: int) -> Options:
    """The `index_*` family, which takes a rank-1 index."""
    x, values = site.args[0], site.args[-1]
    source = reshaped(site, spread(site, values, region_of(site, op)), with_size(x.shape, axis, count))
    if op.combine == "set":
        yield "index_copy", _method(site, "index_copy", axis, index, source)
        if not values.rank:
            yield "index_fill", _method(site, "index_fill", axis, index, values.scalar or values)
    elif op.combine == "add":
        if op.include_self and 0 not in site.lanes:
            yield "index_add", _method(site, "index_add", axis, index, source)
    elif x.dtype not in COMPLEXES and not site.forward_mode and 0 not in site.lanes:
        yield "index_reduce", _method(site, "index_reduce", axis, index, source, _reduction(op))


@SPELLINGS.of(update.Put, f"index_copy index_fill index_add index_reduce put {_BY_SUBSCRIPT}")
def put(site: Site, op: update.Put) -> Options:
    _, index, values = site.args
    if op.axis is not None and not op.batch_dims:
        rows = axis_index(site, op, op.axis, int32=op.combine != "set") + ".flatten()" * (index.rank != 1)
        yield from _by_rows(site, op, op.axis, rows, index.size)
    if op.axis is None and op.combine in ("set", "add") and op.include_self and not site.batching:
        accumulate = ["accumulate=True"] * (op.combine == "add")
        source = spread(site, values, index.shape)
        yield "put", _method(site, "put", axis_index(site, op, None, wraps=True), source, *accumulate)
    yield from _by_subscript(site, op)
    yield from _flat(site, op)


@SPELLINGS.of(update.PutWindow, f"index_copy index_fill index_add index_reduce {_BY_SUBSCRIPT}")
def put_window(site: Site, op: update.PutWindow) -> Options:
    yield from _by_rows(site, op, op.axis, window_index(site, op), op.size)
    yield from _by_subscript(site, op)
    yield from _flat(site, op)


@SPELLINGS.of(update.ScatterNd, _BY_SUBSCRIPT)
def scatter_nd(site: Site, op: update.ScatterNd) -> Options:
    yield from _by_subscript(site, op)
    yield from _flat(site, op)


def _on_one_axis(site: Site, op: update.Assign, source: Operand) -> Options:
    x, *indices, _ = site.args
    part = sole_part(op.key, x.rank, [index.type for index in indices])
    if part is None:
        return
    kind, item, axis, width, _ = part
    if kind == "int":
        yield "select_scatter", stored_back(site, f"torch.select_scatter({x}, {source}, {axis}, {item})")
    elif kind == "slice" and ((taken := parse_slice(str(item))).step or 1) > 0:
        span = f"{axis}, {taken.start}, {taken.stop}{keywords(step=taken.step)}"
        yield "slice_scatter", stored_back(site, f"torch.slice_scatter({x}, {source}, {span})")
    elif kind == "mask" and axis + width == x.rank and not site.batching and not (site.around and site.mode.compiled):
        yield "masked_scatter", _method(site, "masked_scatter", indices[0], source)


def _foreach(site: Site, op: update.Assign) -> Options:
    """As an optimizer updates its parameters: the tensor as a list of one, or its rows as a list of many."""
    x, source = site.args[0], spread(site, site.args[-1], site.args[0].shape)
    function = "torch._foreach_" + {"set": "copy", "min": "minimum", "max": "maximum"}.get(op.combine, op.combine)
    target, before = (x.text, ()) if site.in_place else (site.out, (f"{site.out} = {x}.clone()",))
    yield "foreach", Code(None, (*before, f"{function}_([{target}], [{source}])"))
    if x.rank and 1 < x.shape[0] <= _MOST_LISTED:
        yield "foreach_rows", Code(None, (*before, f"{function}_(list({target}), list({source}))"))


@SPELLINGS.of(update.Assign, f"method foreach foreach_rows select_scatter slice_scatter masked_scatter {_BY_SUBSCRIPT}")
def assign(site: Site, op: update.Assign) -> Options:
    values = site.args[-1]
    yield from _by_subscript(site, op)
    key = as_subscript(site, op, []) if is_basic(op.key) else None
    if key and op.include_self and _can_assign(site):
        scalar = values.scalar
        call = {"set": "fill_(" if scalar else "copy_(", "min": "clamp_(max=", "max": "clamp_(min="}
        tail = f"{'' if is_whole(op.key) else f'[{key}]'}.{call.get(op.combine, f'{op.combine}_(')}{scalar or values})"
        if op.combine not in ("min", "max") or not site.around:  # vmap and autograd lack rules for `clamp_`
            yield "method", statement(site, tail, key.flipped)
    if is_whole(op.key) and op.include_self and not site.around:
        yield from _foreach(site, op)
    if op.combine == "set":
        yield from _on_one_axis(site, op, spread(site, values, region_of(site, op)))
    yield from _flat(site, op)


@SPELLINGS.of(update.MaskedFill, "masked_fill where setitem")
def masked_fill(site: Site, op: update.MaskedFill) -> Options:
    x, mask, value = site.args
    if value.scalar or 0 not in site.lanes:
        yield "masked_fill", _method(site, "masked_fill", mask, value.scalar or value)
    yield "where", stored_back(site, f"torch.where({mask}, {value}, {x})")
    if mask.shape == x.shape and x.rank and not site.around:
        yield "setitem", statement(site, f"[{mask}] = {value.scalar or value}")


@SPELLINGS.of(update.Segment, "index_add index_put scatter_reduce")
def segment(site: Site, op: update.Segment) -> Options:
    data, ids = site.args
    start = f"torch.{'ones' if op.combine == 'mul' else 'zeros'}"
    start += f"({site.result.shape}, dtype=torch.{data.dtype}{on_device(site)})"
    start = site.mode.made(start)
    rows = f"{ids}{'.long()' * (ids.dtype != 'int64')}"
    if op.combine == "add":
        if 0 not in site.lanes:
            yield "index_add", f"{start}.index_add(0, {rows}, {data})"
        yield "index_put", f"{start}.index_put(({rows},), {data}, accumulate=True)"
    index = f"{rows}[:{', None' * (data.rank - 1)}].expand_as({data})" if data.rank > 1 else rows
    yield (
        "scatter_reduce",
        f'{start}.scatter_reduce(0, {index}, {data}, "{_REDUCTIONS[op.combine]}", include_self=False)',
    )
