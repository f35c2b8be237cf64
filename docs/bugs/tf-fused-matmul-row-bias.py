import os

os.environ.update(TF_ENABLE_ONEDNN_OPTS="1")

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(a, b, row):
    return tf.matmul(a, b, transpose_a=True) + row

a = tf.reshape(tf.range(1.0, 17.0), [4, 4])
b = tf.reshape(tf.range(-7.0, 9.0), [4, 4])
row = tf.constant([[10.0, 20.0, 30.0, 40.0]])
# raises InvalidArgumentError: bias must be 1-dimensional[1,4]
got = tf.function(f, autograph=False)(a, b, row)
np.testing.assert_array_equal(got.numpy(), [[62.0, 100.0, 138.0, 176.0], [58.0, 100.0, 142.0, 184.0], [54.0, 100.0, 146.0, 192.0], [50.0, 100.0, 150.0, 200.0]])
