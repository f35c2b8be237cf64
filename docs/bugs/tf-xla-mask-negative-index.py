import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, keep):
    return tf.boolean_mask(x, keep)[-1]

x = tf.range(1.0, 6.0)
keep = tf.constant([True, False, True, False, False])
got = tf.function(f, autograph=False, jit_compile=True)(x, keep)
np.testing.assert_array_equal(got.numpy(), 3.0)  # got 1.
