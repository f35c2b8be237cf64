"""TensorFlow spellings of writes: functional scatters, and `tf.Variable` methods."""

from harness.backends.idioms import drops, flat_write, region_of, spread, sum_over_count
from harness.backends.site import Options, Site
from harness.backends.tf.indexing import IGNORE_BAD, along_axis_tuples, resolved, resolved_tuples
from harness.backends.tf.table import SPELLINGS, through_variable
from oracles.listing import key_text
from oracles.ops import update
from oracles.ops.keys import is_basic

_SCATTERS = {"set": "update", "add": "add", "min": "min", "max": "max"}
_SEGMENTS = {"add": "sum", "mul": "prod", "min": "min", "max": "max", "mean": "mean"}
_BY_TUPLES = "tensor_scatter_nd scatter_nd variable_nd flat"


def _may_use_variable(site: Site) -> bool:
    """A variable carries no derivative, has no lanes, and has one size."""
    return not site.around and not site.data.resized


def _scatter(op: update.Write, x: object, tuples: object, values: object) -> str:
    if not drops(op):
        return f"tf.tensor_scatter_nd_{_SCATTERS[op.combine]}({x}, {tuples}, {values})"
    if op.combine == "set":  # only the raw operation takes a policy
        return f"tf.raw_ops.TensorScatterUpdate(tensor={x}, indices={tuples}, updates={values}{IGNORE_BAD})"
    return f"tf.tensor_scatter_nd_{_SCATTERS[op.combine]}({x}, {tuples}, {values}{IGNORE_BAD})"


def _by_tuples(site: Site, op: update.Write, tuples: object, rank: int) -> Options:
    """Scatters by index tuples of this rank. TensorFlow wants at least one axis of tuples."""
    x, values = site.args[0], spread(site, site.args[-1], region_of(site, op))
    if op.combine == "mul" or not op.include_self:
        return
    tuples, updates = (tuples, values.text) if rank > 1 else (f"{tuples}[None]", f"{values}[None]")
    yield "tensor_scatter_nd", _scatter(op, x, tuples, updates)
    if drops(op):
        return
    args = f"{tuples}, {updates}"
    if op.combine == "add":
        dtype = resolved(site.args[1], 1, "inside").dtype
        yield "scatter_nd", f"({x} + tf.scatter_nd({args}, tf.shape({x}, tf.{dtype})))"
    if op.combine in ("set", "add") and _may_use_variable(site):
        yield "variable_nd", through_variable(site, f".scatter_nd_{_SCATTERS[op.combine]}({args})")


def _flat(site: Site, op: update.Write) -> Options:
    x = site.args[0]
    # Positions count from 1, so a dropped index, which reads 0, ends up at -1.
    wide = ", dtype=tf.int64" * (site.target.device == "gpu")  # int32 tensors stay on the host
    grid = f"tf.range({f'1, {x.size + 1}' if drops(op) else x.size}{wide})"
    grid = grid if x.rank == 1 else f"tf.reshape({grid}, {list(x.shape)})"
    positions, values = flat_write(site, op, grid)
    where, old = f"({positions} - 1)" if drops(op) else positions.text, f"tf.reshape({x}, [-1])"
    if op.combine != "mul" and op.include_self:
        new = _scatter(op, old, f"{where}[:, None]", values)
    else:
        merged = f"tf.math.unsorted_segment_{_SEGMENTS[op.combine]}({values}, {where}, {x.size})"
        touched = f"tf.math.unsorted_segment_sum(tf.ones_like({where}), {where}, {x.size}) > 0"
        new = f"{old} * {merged}" if op.include_self else f"tf.where({touched}, {merged}, {old})"
    yield "flat", f"tf.reshape({new}, {list(x.shape)})"


@SPELLINGS.of(update.Scatter, f"sum_over_count {_BY_TUPLES}")
def scatter(site: Site, op: update.Scatter) -> Options:
    if op.combine == "mean":
        yield from sum_over_count(site, op)
        return
    yield from _by_tuples(site, op, along_axis_tuples(site, op.axis, op.bounds), site.args[1].rank + 1)
    yield from _flat(site, op)


@SPELLINGS.of(update.Put, f"variable sum_over_count {_BY_TUPLES}")
def put(site: Site, op: update.Put) -> Options:
    if op.combine == "mean":
        yield from sum_over_count(site, op)
        return
    x, given, values = site.args
    if op.axis is not None and op.axis % x.rank == 0:
        index = resolved(given, x.shape[0], op.bounds)
        yield from _by_tuples(site, op, f"{index}[..., None]", index.rank + 1)
        if op.include_self and op.bounds != "drop" and _may_use_variable(site):
            slices = f"tf.IndexedSlices({spread(site, values, region_of(site, op))}, {index})"
            yield "variable", through_variable(site, f".scatter_{_SCATTERS.get(op.combine, 'mul')}({slices})")
    yield from _flat(site, op)


@SPELLINGS.of(update.ScatterNd, _BY_TUPLES)
def scatter_nd(site: Site, op: update.ScatterNd) -> Options:
    index = site.args[1]
    if not op.batch_dims and index.shape[-1]:  # its scatters take neither batch axes nor empty tuples
        yield from _by_tuples(site, op, resolved_tuples(site, op), index.rank)
    yield from _flat(site, op)


@SPELLINGS.of(update.Assign, "flat variable tensor_scatter_nd")
def assign(site: Site, op: update.Assign) -> Options:
    _, *indices, values = site.args
    yield from _flat(site, op)
    if is_basic(op.key) and op.key and op.combine == "set" and _may_use_variable(site):
        source = spread(site, values, region_of(site, op))
        yield "variable", through_variable(site, f"[{key_text(op.key, ())}].assign({source})")
    if op.key == ("@",) and indices[0].dtype == "bool" and op.combine != "mul" and op.include_self:
        yield next(_by_tuples(site, op, f"tf.where({indices[0]})", 2))


SPELLINGS.of(update.PutWindow, "flat")(_flat)
SPELLINGS.always(update.MaskedFill, where="tf.where({1}, {2}, {0})")


@SPELLINGS.of(update.Segment, "unsorted sorted")
def segment(site: Site, op: update.Segment) -> Options:
    data, name = site.args[0], _SEGMENTS[op.combine]
    ids = resolved(site.args[1], op.count, "inside")
    yield "unsorted", f"tf.math.unsorted_segment_{name}({data}, {ids}, {op.count})"
    if op.sorted and not ids.mapped:
        yield "sorted", f"tf.math.segment_{name}({data}, {ids})"
