"""The GPU operations that come with Pallas. They need no set-up."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.pallas.ops.gpu import attention as gpu_attention
from jax.experimental.pallas.ops.gpu import layer_norm as gpu_layer_norm
from jax.experimental.pallas.ops.gpu import rms_norm as gpu_rms_norm
from jax.experimental.pallas.ops.gpu import softmax as gpu_softmax

softmax = partial(gpu_softmax.softmax, interpret=True)


def softmax_reference(x: Any) -> Any:
    return jax.nn.softmax(x)


def softmax_inputs(tokens: int, classes: int, dtype: Any) -> tuple[Any, ...]:
    return (jnp.asarray(np.random.randn(tokens, classes), dtype),)


layer_norm = partial(gpu_layer_norm.layer_norm, interpret=True)


def layer_norm_reference(x: Any, gain: Any, bias: Any) -> Any:
    return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5) * gain + bias


def layer_norm_inputs(tokens: int, hidden: int, dtype: Any, batch: Any = (1, 2)) -> tuple[Any, ...]:
    shapes = (batch, tokens, hidden), (hidden,), (hidden,)
    return tuple(jnp.asarray(np.random.randn(*shape), dtype) for shape in shapes)


rms_norm = partial(gpu_rms_norm.rms_norm, interpret=True)
rms_norm_inputs = layer_norm_inputs


def rms_norm_reference(x: Any, gain: Any, bias: Any) -> Any:
    return x * jax.lax.rsqrt(jnp.square(x).mean(-1, keepdims=True) + 1e-5) * gain + bias


def attention(q: Any, k: Any, v: Any, causal: bool) -> Any:
    return gpu_attention.mha(q, k, v, None, sm_scale=q.shape[-1] ** -0.5, causal=causal, interpret=True)


def attention_reference(q: Any, k: Any, v: Any, causal: bool) -> Any:
    scores = jnp.einsum("bqhw,bkhw->bhqk", q, k) * q.shape[-1] ** -0.5
    if causal:
        scores = jnp.where(jnp.tri(q.shape[1], dtype=bool), scores, -jnp.inf)
    return jnp.einsum("bhqk,bkhw->bqhw", jax.nn.softmax(scores), v)


def attention_inputs(tiles: int, dtype: Any, width: Any = (32, 64, 72), causal: Any = (False, True)) -> Any:
    """It takes only whole tiles of 128 tokens."""
    return *(jnp.asarray(np.random.randn(1, 128 * tiles, 2, width), dtype) for _ in range(3)), causal
