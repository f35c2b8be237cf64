"""TensorFlow kernels."""

import tensorflow as tf

from benchmarks.kernels.planting import Plantable


@Plantable
def segment_sum(bug: str, data: tf.Tensor, ids: tf.Tensor, count: int) -> tf.Tensor:
    if ids.shape.rank != 1:
        raise NotImplementedError("one id a row")
    if bug == "sized_by_largest_id" and ids.shape[0]:
        count = max(int(tf.reduce_max(ids)) + 1, 0)
    data, ids = data[ids >= 0], ids[ids >= 0]  # TensorFlow drops a row whose id is negative
    zeros = tf.zeros([count, *data.shape[1:]], data.dtype)
    return tf.tensor_scatter_nd_add(zeros, ids[:, None], data) if zeros.shape.num_elements() else zeros


@Plantable
def matmul(bug: str, a: tf.Tensor, b: tf.Tensor, transpose_a: bool = False, transpose_b: bool = False) -> tf.Tensor:
    if not a.dtype.is_floating:
        raise NotImplementedError("floats only")
    wide = tf.float64 if a.dtype == tf.float64 and bug != "narrows_float64" else tf.float32
    return tf.cast(tf.matmul(tf.cast(a, wide), tf.cast(b, wide), transpose_a, transpose_b), a.dtype)
