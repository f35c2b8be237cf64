import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x):
    return tf.reduce_max(x, axis=[1])

x = tf.constant([[float("nan"), float("nan")]])
got = tf.function(f, autograph=False, jit_compile=True)(x)
np.testing.assert_array_equal(got.numpy(), [float("nan")])  # got [-inf]
