import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, y):
    def body(a, b, c):
        return b
    v2 = tf.while_loop(lambda position, carry: position < 1, lambda position, carry: (position + 2, tf.ensure_shape(body(carry, y, position), carry.shape)), (tf.constant(0, tf.int32), x))[1]
    return v2

x = tf.constant([1.0, 2.0])
y = tf.constant([0.0, 2.0])
got = tf.function(f, autograph=False, jit_compile=True)(x, y)
np.testing.assert_array_equal(got.numpy(), [0.0, 2.0])  # got [1., 2.]
