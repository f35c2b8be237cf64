"""JAX kernels."""

import jax
import jax.numpy as jnp
from jax import lax

from benchmarks.kernels.planting import Plantable


@Plantable
def take(bug: str, x: jax.Array, index: jax.Array, axis: int | None, **options: object) -> jax.Array:
    if options or axis is None or not x.size:
        raise NotImplementedError("one axis, no options, and some data")
    rows = index.astype(jnp.int32)
    if bug != "clamps_negative":
        rows = jnp.where(rows < 0, rows + x.shape[axis], rows)
    return jnp.take(x, rows, axis, mode="clip")


@Plantable
def segment_sum(bug: str, data: jax.Array, ids: jax.Array, count: int, indices_are_sorted: bool = False) -> jax.Array:
    if not len(ids):
        return jnp.zeros((count, *data.shape[1:]), data.dtype)
    ids = ids.astype(jnp.int32)
    if bug != "assumes_sorted" and not indices_are_sorted:
        order = jnp.argsort(ids)
        data, ids = data[order], ids[order]
    starts = jnp.searchsorted(ids, jnp.arange(count + 1))
    places = jnp.arange(len(ids))
    inside = (starts[:-1, None] <= places) & (places < starts[1:, None])
    return jnp.where(lax.expand_dims(inside, range(2, data.ndim + 1)), data, 0).sum(1, dtype=data.dtype)
