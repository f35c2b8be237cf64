import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(m, i, x):
    v1 = tf.boolean_mask(x, m)
    v2 = tf.gather_nd(v1, tf.where(i < 0, i + 1, i)[..., None], bad_indices_policy="IGNORE")
    return v2

m = tf.constant([True, False])
i = tf.constant([0, 1], dtype=tf.int64)
x = tf.constant([1.0, 2.0])
got = tf.function(f, autograph=False, jit_compile=True)(m, i, x)
np.testing.assert_array_equal(got.numpy(), [1.0, 0.0])  # got [1., 1.]
