import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, i, y):
    v1 = tf.reshape(tf.where(tf.math.unsorted_segment_sum(tf.ones_like(tf.gather(tf.range(4), i)), tf.gather(tf.range(4), i), 4) > 0, tf.math.unsorted_segment_max(x, tf.gather(tf.range(4), i), 4), tf.reshape(y, [-1])), [4])
    return v1

x = tf.constant([float("nan"), float("nan"), 2.0, 3.0])
i = tf.constant([0, 1, 2, 3], dtype=tf.int64)
y = tf.constant([1.0, 2.0, 3.0, 4.0])
got = tf.function(f, autograph=False, jit_compile=True)(x, i, y)
np.testing.assert_array_equal(got.numpy(), [float("nan"), float("nan"), 2.0, 3.0])  # got [-3.4028235e+38, -3.4028235e+38, 2.0000000e+00, 3.0000000e+00]
