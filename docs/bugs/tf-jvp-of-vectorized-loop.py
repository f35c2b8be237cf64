import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

x = tf.constant([1.0])
i = tf.constant([0, 1], dtype=tf.int64)
y = tf.constant([1.0])
# raises TypeError: `dtype` <dtype: 'variant'> is not compatible with 1 of dtype int64.
def body(a, b):
    def body2(c, d):
        v3 = tf.slice(c, [tf.minimum(tf.cast(tf.minimum(tf.maximum(tf.where(d < 0, d + 1, d), 0), 0), tf.int32), 0)], [1])
        return v3
    return tf.vectorized_map(lambda lane: body2(a, lane[0]), (b,))
v1_x = tf.identity(x)
with tf.autodiff.ForwardAccumulator(v1_x, y) as tape:
    v1_y = body(v1_x, i)
got = tf.convert_to_tensor(tape.jvp(v1_y, unconnected_gradients="zero"))
np.testing.assert_array_equal(got.numpy(), [[1.0], [1.0]])
