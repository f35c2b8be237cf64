"""Models in Flax. Those of NNX hold their weights, and that of Linen gets them from its maker."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import jax_resnet
import mamba2_jax
import numpy as np
from flax import nnx

_WORDS = 50
_MAMBA = mamba2_jax.Mamba2Config(_WORDS, hidden_size=16, state_size=8, head_dim=8, chunk_size=4, num_hidden_layers=1)

mamba = mamba2_jax.Mamba2ForCausalLM(_MAMBA, rngs=nnx.Rngs(0))


def mamba_inputs(batch: int, dtype: Any, tokens: Any = range(2, 1025)) -> dict[str, Any]:
    ids = jnp.asarray(np.random.randint(_WORDS, size=(batch, tokens)))
    return {"input_ids": ids, "labels": ids}


lstm = nnx.Bidirectional(*(nnx.RNN(nnx.OptimizedLSTMCell(16, 16, rngs=nnx.Rngs(seed))) for seed in (0, 1)))


def lstm_inputs(batch: int, steps: int, dtype: Any) -> Any:
    return jnp.asarray(np.random.randn(batch, steps, 16), dtype)


_RESNET = jax_resnet.ResNet(jax_resnet.ResNetBlock, stage_sizes=[1], hidden_sizes=[16], n_classes=10)
_VARIABLES = jax.jit(_RESNET.init)(jax.random.key(0), jnp.zeros((1, 16, 16, 3)))

resnet = partial(_RESNET.apply, mutable=["batch_stats"])


def resnet_inputs(batch: int, dtype: Any) -> tuple[Any, ...]:
    variables = jax.tree.map(lambda weight: weight.astype(dtype), _VARIABLES)
    return variables, jnp.asarray(np.random.randn(batch, 16, 16, 3), dtype)
