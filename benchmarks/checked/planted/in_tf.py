"""A bag of embeddings in TensorFlow, with a gradient written by hand."""

from typing import Any

import numpy as np
import tensorflow as tf

from benchmarks.kernels.planting import Plantable


@Plantable
def bag_mean(bug: str, table: Any, ids: Any) -> Any:
    """The mean of each bag's rows. The id -1 pads a bag, and an empty bag gives zeros."""
    rows, real = tf.maximum(ids, 0), tf.cast(ids >= 0, table.dtype)[..., None]
    counts = tf.reduce_sum(real, 1, keepdims=True)
    shares = real / (counts if bug == "divides_empty_bag" else tf.maximum(counts, 1))

    @tf.custom_gradient
    def pooled(table: Any) -> Any:
        def backward(incoming: Any) -> Any:
            overwrites = bug == "backward_overwrites_duplicates"
            scatter = tf.tensor_scatter_nd_update if overwrites else tf.tensor_scatter_nd_add
            terms = tf.cast(incoming[:, None] * shares, tf.float32)
            return tf.cast(scatter(tf.zeros_like(table, tf.float32), rows[..., None], terms), table.dtype)

        return tf.reduce_sum(tf.gather(table, rows) * shares, 1), backward

    return pooled(table)


def bag_mean_reference(table: Any, ids: Any) -> Any:
    counts = tf.reduce_sum(tf.one_hot(ids, table.shape[0], dtype=table.dtype), 1)
    return counts @ table / tf.maximum(tf.reduce_sum(counts, 1, keepdims=True), 1)


def bag_mean_inputs(bags: int, words: int, dtype: Any, longest: Any = (8, 3)) -> tuple[Any, ...]:
    ids = np.where(np.random.rand(bags, longest) < 0.3, -1, np.random.randint(words, size=(bags, longest)))
    return tf.cast(np.random.randn(words, 16), dtype), tf.constant(ids, tf.int32)
