import os

os.environ.update(TF_ENABLE_ONEDNN_OPTS="1")

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, y, z):
    return tf.matmul(z, y) + x

x = tf.constant([1.0])
y = tf.constant(0.0, shape=[0, 1])
z = tf.constant(0.0, shape=[2, 0])
# killed by SIGABRT: could not create a primitive descriptor for the inner product forward propagation primitiv…
got = tf.function(f, autograph=False)(x, y, z)
np.testing.assert_array_equal(got.numpy(), [[1.0], [1.0]])
