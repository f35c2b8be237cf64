import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

x = tf.constant([-2.0, 2.0, -1.0, float("-inf")])
i = tf.constant([0, 1, 2, 3], dtype=tf.int64)
y = tf.constant([1.0, 2.0, 3.0, 4.0])
got = tf.reshape(tf.where(tf.math.unsorted_segment_sum(tf.ones_like(tf.gather(tf.range(4), i)), tf.gather(tf.range(4), i), 4) > 0, tf.math.unsorted_segment_max(x, tf.gather(tf.range(4), i), 4), tf.reshape(y, [-1])), [4])
np.testing.assert_array_equal(got.numpy(), [-2.0, 2.0, -1.0, float("-inf")])  # got [-2.0000000e+00, 2.0000000e+00, -1.0000000e+00, -3.4028235e+38]
