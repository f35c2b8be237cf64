"""MLX spellings of reads."""

from harness.backends.idioms import fills_other_axes, inline_scalars, with_tuple_axes
from harness.backends.mlx.indexing import as_subscript, index_text, window_start
from harness.backends.mlx.table import SPELLINGS
from harness.backends.site import Options, Site, listed
from oracles.ops import gather
from oracles.tensor_type import with_size


def _subscripted(site: Site, op: gather.Read) -> Options:
    if key := as_subscript(site, op, site.args[1:]):
        yield "subscript", f"{site.args[0]}[{key}]"


SPELLINGS.of(gather.Index, "subscript")(_subscripted)


@SPELLINGS.of(gather.Gather, "take_along_axis subscript")
def along_axis(site: Site, op: gather.Gather) -> Options:
    x, index = site.args
    if fills_other_axes(site, op):
        yield "take_along_axis", f"mx.take_along_axis({x}, {index_text(op, index, x.shape[op.axis])}, {op.axis})"
    yield from _subscripted(site, op)


@SPELLINGS.of(gather.Take, "subscript take")
def take(site: Site, op: gather.Take) -> Options:
    x, index = site.args
    yield from _subscripted(site, op)
    if op.axis is None:
        yield "take", f"mx.take({x}, {index_text(op, index, x.size)})"
    elif not op.batch_dims:
        yield "take", f"mx.take({x}, {index_text(op, index, x.shape[op.axis])}, {op.axis})"


@SPELLINGS.of(gather.GatherNd, "subscript broadcast")
def gather_nd(site: Site, op: gather.GatherNd) -> Options:
    x, index = site.args
    yield from _subscripted(site, op)
    if not index.shape[-1]:
        yield "broadcast", f"mx.broadcast_to({with_tuple_axes(x, index, op.batch_dims)}, {site.result.shape})"


@SPELLINGS.of(gather.Window, "slice subscript")
def window(site: Site, op: gather.Window) -> Options:
    x, start = site.args
    if not start.mapped:  # vmap refuses a start that differs between lanes
        sizes = with_size(x.shape, op.axis, op.size)
        yield "slice", f"mx.slice({x}, {window_start(site, op)}, ({op.axis},), {sizes})"
    yield from _subscripted(site, op)


@SPELLINGS.of(gather.Where, "where")
def where(site: Site, op: gather.Where) -> Options:
    condition, a, b = site.args
    yield "where", f"mx.where({condition}, {listed(inline_scalars([a, b]))})"
