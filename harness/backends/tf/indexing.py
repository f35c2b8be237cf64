"""Indices as TensorFlow takes them: int32 or int64, and never negative."""

from harness.backends.idioms import grid, spread
from harness.backends.site import Operand, Site, listed
from oracles.ops.addressing import Bounds, IndexTuples, Windowed
from oracles.tensor_type import Shape

IGNORE_BAD = ', bad_indices_policy="IGNORE"'


def resolved(index: Operand, length: int | list[int], bounds: Bounds) -> Operand:
    """`index` wrapped and clipped as `bounds` says. Those that are to be dropped stay out of range."""
    if index.dtype not in ("int32", "int64"):
        index = index.derived(f"tf.cast({index}, tf.int32)", dtype="int32")
    if bounds == "inside" or not index.size:
        return index
    if bounds == "wrap":
        return index.derived(f"({index} % {length})")
    wrapped = f"tf.where({index} < 0, {index} + {length}, {index})"
    last = length - 1 if isinstance(length, int) else [each - 1 for each in length]
    return index.derived(wrapped if bounds == "drop" else f"tf.minimum(tf.maximum({wrapped}, 0), {last})")


def resolved_tuples(site: Site, op: IndexTuples) -> Operand:
    x, index = site.args[:2]
    return resolved(index, list(x.shape[op.batch_dims : op.batch_dims + index.shape[-1]]), op.bounds)


def window_start(site: Site, op: Windowed) -> str:
    x, start = site.args[:2]
    length = x.shape[op.axis]
    return f"tf.minimum(tf.cast({resolved(start, length, 'clip')}, tf.int32), {length - op.size})"


def _coordinate(shape: Shape, axis: int, dtype: str) -> Operand:
    """Each element's coordinate on `axis`, in a shape that broadcasts to `shape`."""
    trailing = len(shape) - 1 - axis
    text = grid(f"tf.range({shape[axis]}, dtype=tf.{dtype})", trailing)
    return Operand(text, "int64", (shape[axis], *[1] * trailing))


def stacked(site: Site, coordinates: list[Operand], shape: Shape) -> str:
    """Index tuples for `gather_nd` or a scatter."""
    if len(coordinates) == 1 and coordinates[0].shape == shape:
        return f"tf.expand_dims({coordinates[0]}, -1)"
    return f"tf.stack([{listed(spread(site, column, shape) for column in coordinates)}], -1)"


def along_axis_tuples(site: Site, axis: int, bounds: Bounds) -> str:
    x, index = site.args[:2]
    index = resolved(index, x.shape[axis], bounds)
    coordinates = [_coordinate(index.shape, other, index.dtype) for other in range(index.rank)]
    coordinates[axis] = index
    return stacked(site, coordinates, index.shape)
