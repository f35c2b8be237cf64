"""A layer norm that takes its moments in one pass."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


def _take_in(moments: tuple[Any, Any, Any], column: Any) -> tuple[tuple[Any, Any, Any], None]:
    count, mean, squares = moments
    new_mean = mean + (column - mean) / (count + 1)
    return (count + 1, new_mean, squares + (column - mean) * (column - new_mean)), None


def welford_norm(x: Any, gain: Any, bias: Any) -> Any:
    wide = x.astype(jnp.promote_types(x.dtype, jnp.float32))
    zeros = jnp.zeros(len(x), wide.dtype)
    (count, mean, squares), _ = jax.lax.scan(_take_in, (zeros, zeros, zeros), wide.T)
    return ((wide - mean[:, None]) * jax.lax.rsqrt(squares / count + 1e-5)[:, None] * gain + bias).astype(x.dtype)


def welford_norm_reference(x: Any, gain: Any, bias: Any) -> Any:
    return (x - x.mean(1, keepdims=True)) / jnp.sqrt(x.var(1, keepdims=True) + 1e-5) * gain + bias


def welford_norm_inputs(tokens: int, hidden: int, dtype: Any) -> tuple[Any, ...]:
    return tuple(jnp.asarray(np.random.randn(*shape), dtype) for shape in ((tokens, hidden), (hidden,), (hidden,)))
