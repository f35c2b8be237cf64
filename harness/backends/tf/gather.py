"""TensorFlow spellings of reads."""

from harness.backends.idioms import fills_other_axes, moved_axis, permuted, subscript
from harness.backends.site import Operand, Options, Site, keywords, listed
from harness.backends.tf.indexing import IGNORE_BAD, along_axis_tuples, resolved, resolved_tuples, stacked, window_start
from harness.backends.tf.table import SPELLINGS
from oracles.listing import key_text
from oracles.ops import gather
from oracles.ops.addressing import Indexed
from oracles.ops.keys import is_basic, key_layout, place_key, sole_part
from oracles.tensor_type import with_size


def _policy(op: Indexed) -> str:
    return IGNORE_BAD if op.bounds == "drop" else ""


@SPELLINGS.of(gather.Gather, "gather_nd gather")
def along_axis(site: Site, op: gather.Gather) -> Options:
    x, index = site.args
    if fills_other_axes(site, op) and op.bounds != "drop":
        last = [moved_axis(site, arg, op.axis, -1) for arg in (x, resolved(index, x.shape[op.axis], op.bounds))]
        picked = x.derived(f"tf.gather({listed(last)}{keywords(batch_dims=x.rank - 1 or None)})", last[1].shape)
        yield "gather", moved_axis(site, picked, -1, op.axis).text
    yield "gather_nd", f"tf.gather_nd({x}, {along_axis_tuples(site, op.axis, op.bounds)}{_policy(op)})"


@SPELLINGS.of(gather.Take, "gather embedding_lookup gather_nd getitem")
def take(site: Site, op: gather.Take) -> Options:
    x, given = site.args
    if op.axis is None:
        x = x.derived(f"tf.reshape({x}, [-1])", (x.size,))
    axis = (op.axis or 0) % x.rank
    index = resolved(given, x.shape[axis], op.bounds)
    if op.bounds != "drop":
        yield "gather", f"tf.gather({x}, {index}{keywords(axis=op.axis or None, batch_dims=op.batch_dims or None)})"
        if axis == 0:
            yield "embedding_lookup", f"tf.nn.embedding_lookup({x}, {index})"
        if not index.rank:
            yield "getitem", f"{x}[{subscript(axis, index)}]"
    if axis == op.batch_dims:
        yield "gather_nd", f"tf.gather_nd({x}, {index}[..., None]{keywords(batch_dims=axis or None)}{_policy(op)})"


@SPELLINGS.of(gather.GatherNd, "gather_nd")
def gather_nd(site: Site, op: gather.GatherNd) -> Options:
    rest = keywords(batch_dims=op.batch_dims or None) + _policy(op)
    yield "gather_nd", f"tf.gather_nd({site.args[0]}, {resolved_tuples(site, op)}{rest})"


def _advanced(site: Site, op: gather.Index) -> str:
    """NumPy's advanced indexing: slice, bring the indexed axes first, `gather_nd`, then put the axes in order."""
    x, *indices = site.args
    types = [index.type for index in indices]
    before, advanced, after = key_layout(op.key, x.shape, types)
    slices: list[str | None] = []
    columns: dict[int, Operand] = {}  # by axis of the sliced tensor
    for kind, item, axis, width, arg in place_key(op.key, x.rank, types):
        if kind == "mask":
            for place in range(width):
                column = f"tf.where({indices[arg]})[:, {place}]"
                columns[len(slices) + place] = Operand(column, "int64", (indices[arg].trues or 0,))
        elif kind == "array":
            index = resolved(indices[arg], x.shape[axis], op.bounds)
            columns[len(slices)] = index if index.dtype == "int64" else index.derived(f"tf.cast({index}, tf.int64)")
        elif kind == "int":
            columns[len(slices)] = Operand(f"tf.constant({int(item or 0) % x.shape[axis]}, tf.int64)", "int64", ())
        elif kind == "flag":
            columns[len(slices)] = Operand(f"tf.zeros([{int(bool(item))}], tf.int64)", "int64", (int(bool(item)),))
        slices += [None] if kind in ("new", "flag") else [str(item)] if kind == "slice" else [":"] * width
    if set(slices) != {":"}:
        x = site.expression(gather.Index(key=tuple(slices)), x)
    front = permuted(site, x, [*columns, *(axis for axis in range(x.rank) if axis not in columns)])
    tuples = stacked(site, list(columns.values()), advanced)
    picked = x.derived(f"tf.gather_nd({front}, {tuples}{_policy(op)})", advanced + before + after)
    middle = len(advanced) + len(before)
    return permuted(
        site, picked, [*range(len(advanced), middle), *range(len(advanced)), *range(middle, picked.rank)]
    ).text


@SPELLINGS.of(gather.Index, "getitem slice boolean_mask gather_nd")
def index(site: Site, op: gather.Index) -> Options:
    x, *indices = site.args
    part = sole_part(op.key, x.rank, [index.type for index in indices])
    if is_basic(op.key):
        yield "getitem", f"{x}[{key_text(op.key, ()) if op.key else '...'}]"
        if part and part.kind == "slice" and (taken := part.positions(x.shape)).step == 1:
            begin = with_size((0,) * x.rank, part.axis, taken.start)
            size = with_size((-1,) * x.rank, part.axis, len(taken))
            yield "slice", f"tf.slice({x}, {list(begin)}, {list(size)})"
        return
    if part and part.kind == "mask":
        yield "boolean_mask", f"tf.boolean_mask({x}, {indices[0]}{keywords(axis=part.axis or None)})"
        if part.axis == 0:
            yield "getitem", f"{x}[{indices[0]}]"
    yield "gather_nd", _advanced(site, op)


@SPELLINGS.of(gather.Window, "slice gather")
def window(site: Site, op: gather.Window) -> Options:
    x, start = site.args[0], window_start(site, op)
    begin = listed(start if axis == op.axis % x.rank else 0 for axis in range(x.rank))
    yield "slice", f"tf.slice({x}, [{begin}], {list(with_size((-1,) * x.rank, op.axis, op.size))})"
    yield "gather", f"tf.gather({x}, {start} + tf.range({op.size}), axis={op.axis})"


SPELLINGS.always(gather.Where, where="tf.where({args})")
