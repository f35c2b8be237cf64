"""PyTorch spellings of reads."""

from harness.backends.idioms import fills_other_axes, inline_scalars, reshaped, with_tuple_axes
from harness.backends.site import Options, Site, listed
from harness.backends.torch.indexing import as_subscript, axis_index, window_index, window_start
from harness.backends.torch.table import SPELLINGS, allows_out, into_out
from oracles.dtypes import FLOATS
from oracles.ops import gather
from oracles.ops.keys import sole_part
from oracles.tensor_type import with_size


def _getitem(site: Site, op: gather.Read) -> Options:
    x, *indices = site.args
    if key := as_subscript(site, op, indices):
        source = f"{x}.flip({listed(key.flipped)})" if key.flipped else x
        yield "getitem", f"{source}[{key}]" + f".reshape({site.result.shape})" * key.widened


@SPELLINGS.of(gather.Gather, "gather take_along_dim getitem out")
def along_axis(site: Site, op: gather.Gather) -> Options:
    x = site.args[0]
    call = f"torch.gather({x}, {op.axis}, {axis_index(site, op, op.axis)})"
    yield "gather", call
    if fills_other_axes(site, op):
        yield "take_along_dim", f"torch.take_along_dim({x}, {axis_index(site, op, op.axis)}, {op.axis})"
    yield from _getitem(site, op)
    if allows_out(site):
        yield "out", into_out(site, call)


@SPELLINGS.of(gather.Take, "getitem index_select embedding take take_along_dim out")
def take(site: Site, op: gather.Take) -> Options:
    x, index = site.args
    if op.axis is None:
        yield "getitem", site.expression(op.replace(axis=0), x.derived(f"{x}.flatten()", (x.size,)), index).text
        if 0 not in site.lanes:  # vmap loops over `take`, and its loop refuses to run no times
            yield "take", f"torch.take({x}, {axis_index(site, op, None, wraps=True)})"
        if index.rank == 1:
            yield "take_along_dim", f"torch.take_along_dim({x}, {axis_index(site, op, None)})"
        return
    yield from _getitem(site, op)
    if op.batch_dims:
        return
    text = axis_index(site, op, op.axis, int32=True)
    call = f"torch.index_select({x}, {op.axis}, {text}{'.flatten()' * (index.rank != 1)})"
    yield (
        "index_select",
        reshaped(site, x.derived(call, with_size(x.shape, op.axis, index.size)), site.result.shape).text,
    )
    if x.rank == 2 and op.axis % 2 == 0 and x.dtype in FLOATS:
        yield "embedding", f"torch.nn.functional.embedding({text}, {x})"
    if index.rank == 1 and allows_out(site):
        yield "out", into_out(site, call)


@SPELLINGS.of(gather.GatherNd, "getitem expand")
def gather_nd(site: Site, op: gather.GatherNd) -> Options:
    x, index = site.args
    yield from _getitem(site, op)
    if not index.shape[-1]:
        yield "expand", f"{with_tuple_axes(x, index, op.batch_dims)}.expand({site.result.shape})"


@SPELLINGS.of(gather.Index, "getitem select narrow masked_select")
def index(site: Site, op: gather.Index) -> Options:
    x, *indices = site.args
    yield from _getitem(site, op)
    part = sole_part(op.key, x.rank, [index.type for index in indices])
    if part is None:
        return
    kind, item, axis, width, _ = part
    if kind == "int":
        yield "select", f"{x}.select({axis}, {item})"
    elif kind == "slice" and (taken := part.positions(x.shape)).step == 1:
        yield "narrow", f"{x}.narrow({axis}, {taken.start}, {len(taken)})"
    elif kind == "mask" and width == x.rank and not site.batching and not site.mode.compiled:
        yield "masked_select", f"torch.masked_select({x}, {indices[0]})"


@SPELLINGS.of(gather.Window, "index_select getitem narrow")
def window(site: Site, op: gather.Window) -> Options:
    yield "index_select", f"{site.args[0]}.index_select({op.axis}, {window_index(site, op)})"
    yield from _getitem(site, op)
    if not site.around:
        yield "narrow", f"{site.args[0]}.narrow({op.axis}, {window_start(site, op)}, {op.size})"


@SPELLINGS.of(gather.Where, "where method")
def where(site: Site, op: gather.Where) -> Options:
    condition, a, b = site.args
    yield "where", f"torch.where({condition}, {listed(inline_scalars([a, b]))})"
    yield "method", f"{a}.where({condition}, {b})"
