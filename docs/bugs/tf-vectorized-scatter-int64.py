import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

x = tf.constant([[1.0, 2.0], [3.0, 4.0]])
i = tf.constant(0, dtype=tf.int64)
y = tf.constant(1.0)
# raises TypeError: Tensors in list passed to 'values' of 'ConcatV2' Op have types [int32, int64] that don't all match.
def body(a, b, c):
    return tf.tensor_scatter_nd_update(c, b[..., None][None], a[None])
got = tf.vectorized_map(lambda lane: body(y, i, lane[0]), (x,))
np.testing.assert_array_equal(got.numpy(), [[1.0, 2.0], [1.0, 4.0]])
