"""Pallas kernels, in its interpreter."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl

from benchmarks.kernels.planting import Plantable

_TILE = 64


def _project(bug: str, inner: int, x: Any, weight: Any, out: Any) -> None:
    step = pl.program_id(1)
    left, right = x[...], weight[...]
    if bug != "unmasked_last_tile":
        inside = step * _TILE + jnp.arange(_TILE) < inner
        left, right = jnp.where(inside, left, 0), jnp.where(inside[:, None], right, 0)
    out[...] = jnp.where(step == 0, 0, out[...]) + jnp.dot(left, right, preferred_element_type=out.dtype)


@Plantable
def gated_projection(bug: str, x: Any, weight: Any) -> Any:
    """SwiGLU, with the gate's columns first in `weight`."""
    (tokens, inner), columns = x.shape, weight.shape[1]
    down = max(tokens // _TILE, 1) if bug == "whole_tiles_only" else pl.cdiv(tokens, _TILE)
    both = pl.pallas_call(
        partial(_project, bug, inner),
        jax.ShapeDtypeStruct((tokens, columns), jnp.promote_types(x.dtype, jnp.float32)),
        grid=(down, pl.cdiv(inner, _TILE)),
        in_specs=[
            pl.BlockSpec((_TILE, _TILE), lambda i, k: (i, k)),
            pl.BlockSpec((_TILE, columns), lambda i, k: (k, 0)),
        ],
        out_specs=pl.BlockSpec((_TILE, columns), lambda i, k: (i, 0)),
        interpret=True,
    )(x, weight)
    gate, value = jnp.split(both, 2, axis=1)
    return (jax.nn.silu(gate) * value).astype(x.dtype)


def gated_projection_reference(x: Any, weight: Any) -> Any:
    gate, value = jnp.split(x @ weight, 2, axis=1)
    return jax.nn.silu(gate) * value


def gated_projection_inputs(tokens: int, inner: int, dtype: Any, outer: Any = (32, 5)) -> tuple[Any, ...]:
    weight = np.random.randn(inner, 2 * outer) / inner**0.5
    return jnp.asarray(np.random.randn(tokens, inner), dtype), jnp.asarray(weight, dtype)


def _pool(bug: str, x: Any, length: Any, out: Any) -> None:
    wide = x.dtype if bug == "adds_in_half" else jnp.promote_types(x.dtype, jnp.float32)
    total = jax.lax.fori_loop(0, length[0], lambda i, total: total + x[i].astype(wide), jnp.zeros(out.shape, wide))
    out[...] = (total / length[0].astype(wide)).astype(out.dtype)


@Plantable
def mean_pool(bug: str, x: Any, length: Any) -> Any:
    """The mean of the first `length[0]` rows."""
    return pl.pallas_call(partial(_pool, bug), jax.ShapeDtypeStruct(x.shape[1:], x.dtype), interpret=True)(x, length)


def mean_pool_reference(x: Any, length: Any) -> Any:
    return jnp.mean(x, axis=0, where=(jnp.arange(len(x)) < length)[:, None])


def mean_pool_inputs(tokens: int, hidden: int, dtype: Any) -> tuple[Any, ...]:
    length = np.random.randint(tokens // 2, tokens, 1) + 1
    return jnp.asarray(np.random.rand(tokens, hidden), dtype), jnp.asarray(length, jnp.int32)
