import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

i = tf.constant([0, 1], dtype=tf.int64)
x = tf.constant([1.0, 2.0])
# raises AttributeError: 'IndexedSlices' object has no attribute '_id'
v1 = tf.constant([1.0, 2.0], tf.float32)
def body(a, b):
    return tf.gather_nd(a, b[..., None])
v2_x = tf.identity(x)
with tf.autodiff.ForwardAccumulator(v2_x, v1) as tape:
    v2_y = body(v2_x, i)
got = tf.convert_to_tensor(tape.jvp(v2_y, unconnected_gradients="zero"))
np.testing.assert_array_equal(got.numpy(), [1.0, 2.0])
