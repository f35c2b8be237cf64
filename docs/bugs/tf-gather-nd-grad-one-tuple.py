import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

x = tf.constant([1.0, 2.0])
i = tf.constant([0], dtype=tf.int64)
# raises InvalidArgumentError: Updates shape must have rank at least one. Found:[]
def body(a, b):
    return tf.gather_nd(a, b)
v1_x = tf.identity(x)
with tf.GradientTape() as tape:
    tape.watch(v1_x)
    v1_y = body(v1_x, i)
got = tf.convert_to_tensor(tape.gradient(v1_y, v1_x, unconnected_gradients="zero"))
np.testing.assert_array_equal(got.numpy(), [1.0, 0.0])
