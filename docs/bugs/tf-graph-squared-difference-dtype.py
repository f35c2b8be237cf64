import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, y):
    return tf.math.square(x - y)

x = tf.constant(1, dtype=tf.uint8)
y = tf.constant(1, dtype=tf.uint8)
# raises InvalidArgumentError: Value for attr 'T' of uint8 is not in the list of allowed values: bfloat16, half, float…
got = tf.function(f, autograph=False)(x, y)
np.testing.assert_array_equal(got.numpy(), 0)
