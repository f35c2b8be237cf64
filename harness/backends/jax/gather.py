"""JAX spellings of reads."""

from harness.backends.idioms import fills_other_axes, inline_scalars, with_tuple_axes
from harness.backends.jax.indexing import AT_MODES, as_subscript, lax_addressing, modes
from harness.backends.jax.table import SPELLINGS
from harness.backends.site import Options, Site, keywords, listed
from oracles.ops import gather
from oracles.ops.keys import sole_part


def _zero(site: Site) -> str:
    return "False" if site.result.dtype == "bool" else "0"


def _at(site: Site, op: gather.Read, source: str, key: str | None) -> Options:
    for name, mode in modes(op).items() if key else ():
        fill = _zero(site) if name in ("fill", "drop") else None
        yield name, f"{source}.at[{key}].get(mode={mode}{keywords(fill_value=fill)})" if mode else f"{source}[{key}]"


def _subscripted(site: Site, op: gather.Read) -> Options:
    yield from _at(site, op, site.args[0].text, as_subscript(site, op, site.args[1:]))


def _primitive(site: Site, op: gather.Take | gather.GatherNd) -> Options:
    x = site.args[0]
    if addressing := lax_addressing(site, op):
        vectors, indexed, window = addressing
        sizes = tuple(1 if axis in indexed else size for axis, size in enumerate(x.shape))
        numbers = f"lax.GatherDimensionNumbers({window}, {indexed}, {indexed})"
        yield "lax.gather", f"lax.gather({x}, {vectors}, {numbers}, {sizes})"


@SPELLINGS.of(gather.Gather, f"take_along_axis {AT_MODES}")
def along_axis(site: Site, op: gather.Gather) -> Options:
    x, index = site.args
    if fills_other_axes(site, op):
        mode = {"clip": ', mode="clip"', "drop": f', mode="fill", fill_value={_zero(site)}'}.get(op.bounds, "")
        yield "take_along_axis", f"jnp.take_along_axis({x}, {index}, {op.axis}{mode})"
    yield from _subscripted(site, op)


@SPELLINGS.of(gather.Take, f"take take_wrap dynamic_index lax.gather {AT_MODES}")
def take(site: Site, op: gather.Take) -> Options:
    x, index = site.args
    yield from _at(site, op, f"{x}.ravel()", index.text) if op.axis is None else _subscripted(site, op)
    if op.batch_dims:
        return
    if op.bounds != "clip":  # `take` clips a negative index to 0, without wrapping it first
        fill = keywords(fill_value=_zero(site) if op.bounds == "drop" else None)
        yield "take", f"jnp.take({x}, {index}, {op.axis}{fill})"
    if op.bounds == "wrap":
        yield "take_wrap", f'jnp.take({x}, {index}, {op.axis}, mode="wrap")'
    if op.axis is not None and not index.rank and op.bounds != "drop":
        yield "dynamic_index", f"lax.dynamic_index_in_dim({x}, {index}, {op.axis % x.rank}, keepdims=False)"
    yield from _primitive(site, op)


@SPELLINGS.of(gather.GatherNd, f"lax.gather broadcast {AT_MODES}")
def gather_nd(site: Site, op: gather.GatherNd) -> Options:
    x, index = site.args
    yield from _subscripted(site, op)
    yield from _primitive(site, op)
    if not index.shape[-1]:
        yield "broadcast", f"jnp.broadcast_to({with_tuple_axes(x, index, op.batch_dims)}, {site.result.shape})"


@SPELLINGS.of(gather.Index, f"slice_in_dim dynamic_slice {AT_MODES}")
def index(site: Site, op: gather.Index) -> Options:
    x, *indices = site.args
    yield from _subscripted(site, op)
    part = sole_part(op.key, x.rank, [index.type for index in indices])
    if part and part.kind == "slice":
        axis, taken = part.axis, part.positions(x.shape)
        if taken.step > 0 and taken:
            yield "slice_in_dim", f"lax.slice_in_dim({x}, {taken.start}, {taken.stop}, {taken.step}, {axis})"
        if taken.step == 1:
            yield "dynamic_slice", f"lax.dynamic_slice_in_dim({x}, {taken.start}, {len(taken)}, {axis})"


@SPELLINGS.of(gather.Window, "dynamic_slice at")
def window(site: Site, op: gather.Window) -> Options:
    x, start = site.args
    yield "dynamic_slice", f"lax.dynamic_slice_in_dim({x}, {start}, {op.size}, {op.axis % x.rank})"
    yield next(_subscripted(site, op))


@SPELLINGS.of(gather.Where, "where select")
def where(site: Site, op: gather.Where) -> Options:
    condition, a, b = site.args
    yield "where", f"jnp.where({condition}, {listed(inline_scalars([a, b]))})"
    if condition.shape == a.shape == b.shape:
        yield "select", f"lax.select({condition}, {a}, {b})"
