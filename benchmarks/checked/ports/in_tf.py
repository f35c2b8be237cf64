"""The port to TensorFlow."""

import math
from typing import Any

import tensorflow as tf

from benchmarks.kernels.planting import Plantable


def _norm(x: Any, gain: Any, bias: Any, epsilon: float) -> Any:
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + epsilon) * gain + bias


@Plantable
def block(mistake: str, x: Any, weights: dict[str, Any], heads: int) -> Any:
    tokens, hidden = x.shape
    epsilon = 1e-6 if mistake == "other_epsilon" else 1e-5
    normed = _norm(x, weights["first_gain"], weights["first_bias"], epsilon)
    q, k, v = (tf.reshape(normed @ weights[name], (tokens, heads, -1)) for name in ("query", "key", "value"))
    scores = tf.einsum("qhw,khw->hqk", q, k) * (hidden // heads) ** -0.5
    earlier = tf.range(tokens)[:, None] >= tf.range(tokens)
    shares = tf.nn.softmax(tf.where(earlier, scores, tf.constant(-math.inf, x.dtype)))
    mixed = tf.reshape(tf.einsum("hqk,khw->qhw", shares, v), (tokens, hidden))
    x = x + tf.matmul(mixed, weights["out"], transpose_b=mistake == "transposed_weight")
    normed = _norm(x, weights["second_gain"], weights["second_bias"], epsilon)
    return x + tf.nn.gelu(normed @ weights["up"], approximate=mistake == "other_gelu") @ weights["down"]
