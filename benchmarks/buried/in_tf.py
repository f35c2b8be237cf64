"""Bugs of TensorFlow's graph optimiser, and of XLA under it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

WIDTH = 32
Made = tuple[Tensor, ...]


def normal(*shape: int) -> Tensor:
    return tf.constant(np.random.standard_normal(shape), tf.float32)


class Dense(tf.Module):
    def __init__(self, taken: int, given: int) -> None:
        super().__init__()
        self.kernel, self.bias = tf.Variable(normal(taken, given) / 4), tf.Variable(normal(given))

    def __call__(self, x: Tensor) -> Tensor:
        return tf.matmul(x, self.kernel) + self.bias


def layer_norm(h: Tensor) -> Tensor:
    mean, variance = tf.nn.moments(h, [-1], keepdims=True)
    return (h - mean) * tf.math.rsqrt(variance + 1e-5)


class Buried(tf.Module):
    def __init__(self, middle: Callable[..., Any]) -> None:
        super().__init__()
        self.embed, self.mix = Dense(8, WIDTH), Dense(WIDTH, WIDTH)
        self.middle, self.gated, self.out = middle, Dense(WIDTH, 2 * WIDTH), Dense(WIDTH, 4)

    def stem(self, x: Tensor) -> Tensor:
        h = self.embed(x)
        skip = h
        h = layer_norm(h)
        h = self.mix(h)
        h = tf.nn.gelu(h)
        return skip + 0.5 * h

    def head(self, h: Tensor) -> Tensor:
        h = layer_norm(h)
        value, gate = tf.split(self.gated(h), 2, axis=-1)
        h = value * tf.sigmoid(gate)
        logits = self.out(h)
        return tf.nn.log_softmax(logits)

    def __call__(self, x: Tensor, *state: Tensor) -> dict[str, Tensor]:
        h = self.stem(x)
        h = self.middle(h, *state)
        return {"scores": self.head(h)}


def inputs(batch: int, tokens: int) -> Made:
    return (normal(batch, tokens, 8),)


def mask_inputs(batch: int, tokens: int) -> Made:
    """Three of six are kept."""
    return *inputs(batch, tokens), tf.constant(np.random.permutation(6) < 3)


@Buried
def gram_with_bias(h: Tensor, row: Tensor) -> Tensor:
    """It needs oneDNN."""
    gram = tf.matmul(h[0], tf.tanh(h[0]), transpose_a=True) + row
    return h + tf.matmul(h, gram) / WIDTH


def gram_with_bias_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), normal(1, WIDTH)


@Buried
def weighted_selection(h: Tensor, keep: Tensor) -> Tensor:
    chosen = tf.boolean_mask(h[0, 0, :6], keep) * [2.0, 3.0, 5.0]
    return h * tf.nn.softplus(tf.reduce_sum(chosen)) + tf.sin(h)


@Buried
def last_selected(h: Tensor, keep: Tensor) -> Tensor:
    last = tf.boolean_mask(h[0, 0, :6], keep)[-1]
    return h + tf.sin(h * last)


@Buried
def segment_peaks(h: Tensor, readings: Tensor) -> Tensor:
    peaks = tf.math.unsorted_segment_max(readings, [0, 0, 0, 1], 2)
    return h + tf.tile(tf.where(tf.math.is_nan(peaks), -1.0, peaks), [WIDTH // 2])


def segment_peaks_inputs(batch: int, tokens: int) -> Made:
    """One reading is missing."""
    return *inputs(batch, tokens), tf.where(np.arange(4) == 1, np.nan, normal(4))


@Buried
def strided_marks(h: Tensor) -> Tensor:
    def mark(place: Tensor, marks: Tensor) -> Made:
        return place + 2, tf.tensor_scatter_nd_add(marks, [[place]], [1.0])

    return h + tf.while_loop(lambda place, _: place < 1, mark, (tf.constant(0), tf.zeros(WIDTH)))[1]
