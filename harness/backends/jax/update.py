"""JAX spellings of writes."""

from harness.backends.idioms import fills_other_axes, flat_write, region_of, spread, sum_over_count
from harness.backends.jax.indexing import AT_MODES, as_subscript, lax_addressing, modes
from harness.backends.jax.table import SPELLINGS
from harness.backends.site import Code, Options, Site, keywords
from oracles.ops import update
from oracles.ops.keys import has_step, is_basic

_METHODS = {"set": "set", "add": "add", "mul": "multiply", "min": "min", "max": "max"}


def _hints(op: update.Write) -> str:
    return keywords(unique_indices=op.unique or None, indices_are_sorted=op.sorted or None)


def _at(site: Site, op: update.Write, source: str, key: str | None, tail: str = "") -> Options:
    values = site.args[-1]
    given = values.scalar or values
    for name, mode in modes(op).items() if key else ():
        options = keywords(mode=mode) + _hints(op)
        if op.include_self:
            yield name, f"{source}.at[{key}].{_METHODS[op.combine]}({given}{options}){tail}"
        else:
            # First put something there that cannot change the outcome.
            neutral = {"add": "0", "mul": "1"}.get(op.combine, f"lax.stop_gradient({values})")
            cleared = f"{source}.at[{key}].set({neutral}{options})"
            yield name, f"{cleared}.at[{key}].{_METHODS[op.combine]}({given}{options}){tail}"


def _subscripted(site: Site, op: update.Write) -> Options:
    yield from _at(site, op, site.args[0].text, as_subscript(site, op, site.args[1:-1]))


def _primitive(site: Site, op: update.Put | update.ScatterNd) -> Options:
    x, _, values = site.args
    if op.include_self and (addressing := lax_addressing(site, op)):
        vectors, indexed, window = addressing
        function = "lax.scatter" + ("" if op.combine == "set" else f"_{op.combine}")
        numbers = f"lax.ScatterDimensionNumbers({window}, {indexed}, {indexed})"
        updates = spread(site, values, region_of(site, op))
        yield "lax.scatter", f"{function}({x}, {vectors}, {updates}, {numbers}{_hints(op)})"


@SPELLINGS.of(update.Scatter, f"put_along_axis sum_over_count {AT_MODES}")
def scatter(site: Site, op: update.Scatter) -> Options:
    if op.combine == "mean":
        yield from sum_over_count(site, op)
        return
    x, index, values = site.args
    yield from _subscripted(site, op)
    if op.combine == "set" and fills_other_axes(site, op):
        mode = {"clip": ', mode="clip"', "drop": ', mode="drop"'}.get(op.bounds, "")
        yield "put_along_axis", f"jnp.put_along_axis({x}, {index}, {values}, {op.axis}, inplace=False{mode})"


@SPELLINGS.of(update.Put, f"put dynamic_update_index lax.scatter sum_over_count {AT_MODES}")
def put(site: Site, op: update.Put) -> Options:
    if op.combine == "mean":
        yield from sum_over_count(site, op)
        return
    x, index, values = site.args
    if op.axis is None:
        yield from _at(site, op, f"{x}.ravel()", index.text, f".reshape({x.shape})")
        if op.combine == "set" and op.bounds in ("inside", "wrap"):
            mode = ', mode="wrap"' * (op.bounds == "wrap")
            yield "put", f"jnp.put({x}, {index}, {spread(site, values, index.shape)}{mode}, inplace=False)"
        return
    yield from _subscripted(site, op)
    if op.combine == "set" and not index.rank and op.bounds != "drop":
        row = spread(site, values, region_of(site, op))
        yield "dynamic_update_index", f"lax.dynamic_update_index_in_dim({x}, {row}, {index}, {op.axis % x.rank})"
    yield from _primitive(site, op)


@SPELLINGS.of(update.ScatterNd, f"lax.scatter flat {AT_MODES}")
def scatter_nd(site: Site, op: update.ScatterNd) -> Options:
    x, index, _ = site.args
    yield from _subscripted(site, op)
    yield from _primitive(site, op)
    if not index.shape[-1]:
        positions, values = flat_write(site, op, f"jnp.arange({x.size}).reshape({x.shape})")
        flat = update.Put(axis=None, combine=op.combine, include_self=op.include_self, unique=op.unique)
        yield "flat", site.expression(flat, x, positions, values).text


@SPELLINGS.of(update.Assign, f"{AT_MODES} ref")
def assign(site: Site, op: update.Assign) -> Options:
    masked = any(index.dtype == "bool" for index in site.args[1:-1]) and len(site.args) == 3
    yield from _subscripted(site, op.replace(unique=True) if masked and site.differentiating else op)
    if is_basic(op.key) and not has_step(op.key) and None not in op.key and op.combine == "set" and not site.around:
        (x, values), ref = site.args, site.temporary("ref")
        write = f"{ref}[{as_subscript(site, op, [])}] = {spread(site, values, region_of(site, op))}"
        yield "ref", Code(f"jax.freeze({ref})", (f"{ref} = jax.new_ref({x})", write))


@SPELLINGS.of(update.PutWindow, "dynamic_update_slice at")
def put_window(site: Site, op: update.PutWindow) -> Options:
    x, start, values = site.args
    if op.combine == "set":
        window = spread(site, values, region_of(site, op))
        yield "dynamic_update_slice", f"lax.dynamic_update_slice_in_dim({x}, {window}, {start}, {op.axis % x.rank})"
    yield next(_subscripted(site, op.replace(unique=True)))


@SPELLINGS.of(update.MaskedFill, "where")
def masked_fill(site: Site, op: update.MaskedFill) -> Options:
    x, mask, value = site.args
    yield "where", f"jnp.where({mask}, {value.scalar or value}, {x})"


@SPELLINGS.of(update.Segment, "segment bucketed sum_over_count")
def segment(site: Site, op: update.Segment) -> Options:
    if op.combine == "mean":
        yield from sum_over_count(site, op)
        return
    data, ids = site.args
    name = {"add": "sum", "mul": "prod"}.get(op.combine, op.combine)
    call = f"jax.ops.segment_{name}({data}, {ids}, {op.count}{keywords(indices_are_sorted=op.sorted or None)}"
    yield "segment", f"{call})"
    if 2 < ids.size <= 64:
        yield "bucketed", f"{call}, bucket_size=2)"
