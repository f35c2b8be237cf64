"""The port to JAX."""

from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.kernels.planting import Plantable


def _norm(x: Any, gain: Any, bias: Any, epsilon: float) -> Any:
    return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + epsilon) * gain + bias


@Plantable
def block(mistake: str, x: Any, weights: dict[str, Any], heads: int) -> Any:
    tokens, hidden = x.shape
    epsilon = 1e-6 if mistake == "other_epsilon" else 1e-5
    normed = _norm(x, weights["first_gain"], weights["first_bias"], epsilon)
    q, k, v = ((normed @ weights[name]).reshape(tokens, heads, -1) for name in ("query", "key", "value"))
    scores = jnp.einsum("qhw,khw->hqk", q, k) * (hidden // heads) ** -0.5
    shares = jax.nn.softmax(jnp.where(jnp.tri(tokens, dtype=bool), scores, -jnp.inf))
    out = weights["out"].T if mistake == "transposed_weight" else weights["out"]
    x = x + jnp.einsum("hqk,khw->qhw", shares, v).reshape(tokens, hidden) @ out
    normed = _norm(x, weights["second_gain"], weights["second_bias"], epsilon)
    return x + jax.nn.gelu(normed @ weights["up"], approximate=mistake == "other_gelu") @ weights["down"]
