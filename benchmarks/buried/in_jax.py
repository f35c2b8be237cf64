"""Bugs of XLA under JAX. A model takes its weights as its first argument."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

WIDTH = 32
Layer = dict[str, Array]
Made = tuple[Any, ...]


def dense(layer: Layer, x: Array) -> Array:
    return x @ layer["kernel"] + layer["bias"]


def layer_norm(h: Array) -> Array:
    centred = h - h.mean(-1, keepdims=True)
    variance = jnp.square(centred).mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt(variance + 1e-5)


def stem(weights: dict[str, Layer], x: Array) -> Array:
    h = dense(weights["embed"], x)
    skip = h
    h = layer_norm(h)
    h = dense(weights["mix"], h)
    h = jax.nn.gelu(h)
    return skip + 0.5 * h


def head(weights: dict[str, Layer], h: Array) -> Array:
    h = layer_norm(h)
    value, gate = jnp.split(dense(weights["gated"], h), 2, axis=-1)
    h = value * jax.nn.silu(gate)
    logits = dense(weights["out"], h)
    return jax.nn.log_softmax(logits)


class Buried:
    def __init__(self, middle: Callable[..., Any]) -> None:
        self.middle = middle

    def __call__(self, weights: dict[str, Layer], x: Array, *state: Array) -> dict[str, Array]:
        h = stem(weights, x)
        h = self.middle(h, *state)
        h, extra = h if isinstance(h, tuple) else (h, None)
        scores = head(weights, h)
        return {"scores": scores} if extra is None else {"scores": scores, "extra": extra}


def normal(*shape: int) -> Array:
    return jnp.asarray(np.random.standard_normal(shape), jnp.float32)


def inputs(batch: int, tokens: int) -> Made:
    shapes = {"embed": (8, WIDTH), "mix": (WIDTH, WIDTH), "gated": (WIDTH, 2 * WIDTH), "out": (WIDTH, 4)}
    weights = {name: {"kernel": normal(*shape) / 4, "bias": normal(shape[1])} for name, shape in shapes.items()}
    return weights, normal(batch, tokens, 8)


@Buried
def window_of_a_window(h: Array, table: Array, outer: Array, inner: Array) -> Array:
    page = jax.lax.dynamic_slice_in_dim(table, outer, 5)
    return h + jax.lax.dynamic_slice_in_dim(page, inner, 2).sum(0)


def window_of_a_window_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), normal(12, WIDTH), *map(jnp.asarray, np.random.randint(8, size=2))


@Buried
def shifted_history(h: Array, history: Array) -> Made:
    decayed = 0.5 * history
    return h, decayed.at[1:].set(decayed[:-1])[None]


def shifted_history_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), normal(tokens, 3)


@Buried
def point_energies(h: Array, points: Array) -> Made:
    rotation = h[0, 0, :9].reshape(3, 3)
    return h, jax.vmap(lambda matrix, point: ((matrix @ point) ** 2).sum(), (None, 0))(rotation, points)


def point_energies_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), normal(40_000, 3)


@Buried
def sharded_window(h: Array, table: Array, start: Array) -> Made:
    """It needs two devices."""
    mesh = jax.sharding.Mesh(np.array(jax.devices()), ("columns",))
    split = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(None, "columns"))
    window = jax.lax.dynamic_slice_in_dim(jax.lax.with_sharding_constraint(table, split), start, 8, 1)
    return h, jax.lax.with_sharding_constraint(window, split)


def sharded_window_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), normal(2, 10), jnp.asarray(np.random.randint(10))
