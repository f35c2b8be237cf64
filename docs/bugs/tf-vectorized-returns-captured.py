import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

x = tf.constant([1.0, 2.0])
y = tf.constant(1.0)
# raises AttributeError: Tensor.op is undefined when eager execution is enabled.
def body(a, b):
    return a
got = tf.vectorized_map(lambda lane: body(y, lane[0]), (x,))
np.testing.assert_array_equal(got.numpy(), [1.0, 1.0])
