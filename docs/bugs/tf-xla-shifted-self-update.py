import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
DEVICE = "/CPU:0"

with tf.device(DEVICE):
    v3_variable = tf.Variable(tf.zeros([9, 2], tf.float32))
def f(x):
    v1 = tf.reshape(x, [9, 2])
    v2 = v1[:8]
    v3_variable.assign(v1)
    v3_variable[1:9].assign(v2)
    return v3_variable.read_value()

x = tf.range(1.0, 19.0)
got = tf.function(f, autograph=False, jit_compile=True)(x)
np.testing.assert_array_equal(got.numpy(), [[1.0, 2.0], [1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0], [9.0, 10.0], [11.0, 12.0], [13.0, 14.0], [15.0, 16.0]])
