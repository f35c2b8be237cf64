import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, i, y, m):
    v1 = tf.boolean_mask(x, m)
    def body(a, b, c):
        v3 = tf.reshape(tf.tensor_scatter_nd_update(tf.reshape(a, [-1]), tf.reshape(tf.gather_nd(tf.range(2), tf.expand_dims(b, -1)), [1])[:, None], tf.reshape(c, [1])), [2])
        return v3
    return tf.vectorized_map(lambda lane: body(lane[0], i, y), (v1,))

x = tf.constant([[1.0, 2.0]])
i = tf.constant(0, dtype=tf.int64)
y = tf.constant(1.0)
m = tf.constant([True])
# raises InvalidArgumentError: Input 1 to node `PartitionedCall/loop_body/TensorScatterUpdate/pfor/Reshape_4` with op …
got = tf.function(f, autograph=False, jit_compile=True)(x, i, y, m)
np.testing.assert_array_equal(got.numpy(), [[1.0, 2.0]])
