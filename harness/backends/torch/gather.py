"""PyTorch spellings of reads."""

from harness.backends.idioms import fills_other_axes, inline_scalars, reshaped, with_tuple_axes
from harness.backends.site import Options, Site, listed
from harness.backends.torch.indexing import as_subscript, axis_index, window_index, window_start
from harness.backends.torch.table import SPELLINGS, allows_out, in_one_graph, into_out
from oracles.dtypes import FLOATS
from oracles.ops import gather
from oracles.ops.keys import is_whole, sole_part
from oracles.tensor_type import with_size

_MOST_UNBOUND = 8  # slices; a compiler traces each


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


def _itself(site: Site) -> Options:
    """Calls that have nothing to do, and then return their own argument."""
    (x,) = site.args
    yield "as_tensor", f"torch.as_tensor({x})"
    yield "type_as", f"{x}.type_as({x})"
    yield "to_device", f"{x}.to({x}.device)"
    if x.dtype != "bool":
        yield "positive", f"(+{x})"
    if x.dtype in FLOATS:
        yield "dropout", f"torch.nn.functional.dropout({x}, training=False)"


@SPELLINGS.of(
    gather.Index, "getitem select narrow unbind split masked_select as_tensor type_as to_device positive dropout"
)
def index(site: Site, op: gather.Index) -> Options:
    x, *indices = site.args
    yield from _getitem(site, op)
    if is_whole(op.key) and not site.around:
        yield from _itself(site)
    part = sole_part(op.key, x.rank, [index.type for index in indices])
    if part is None:
        return
    kind, item, axis, width, _ = part
    if kind == "int":
        yield "select", f"{x}.select({axis}, {item})"
        if x.shape[axis] <= _MOST_UNBOUND and not site.data.resized:
            yield "unbind", f"{x}.unbind({axis})[{item}]"
    elif kind == "slice" and (taken := part.positions(x.shape)).step == 1:
        yield "narrow", f"{x}.narrow({axis}, {taken.start}, {len(taken)})"
        if taken:
            sizes = [size for size in (taken.start, len(taken), x.shape[axis] - taken.stop) if size]
            yield "split", f"{x}.split({sizes}, {axis})[{int(taken.start > 0)}]"
    elif kind == "mask" and width == x.rank and not site.batching and not in_one_graph(site):
        yield "masked_select", f"torch.masked_select({x}, {indices[0]})"


@SPELLINGS.of(gather.Window, "index_select getitem narrow")
def window(site: Site, op: gather.Window) -> Options:
    if not op.view:
        yield "index_select", f"{site.args[0]}.index_select({op.axis}, {window_index(site, op)})"
        yield from _getitem(site, op)
    if not site.around:
        yield "narrow", f"{site.args[0]}.narrow({op.axis}, {window_start(site, op)}, {op.size})"


@SPELLINGS.of(gather.Where, "where method")
def where(site: Site, op: gather.Where) -> Options:
    condition, a, b = site.args
    yield "where", f"torch.where({condition}, {listed(inline_scalars([a, b]))})"
    yield "method", f"{a}.where({condition}, {b})"
