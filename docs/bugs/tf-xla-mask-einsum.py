import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, m, y):
    return tf.einsum("ab,ap->bp", tf.boolean_mask(x, m), y)

x = tf.reshape(tf.range(1.0, 37.0), [3, 6, 2])
m = tf.constant([[False, False, False, False, True, True], [False, False, True, True, False, False], [True, True, True, True, False, True]])
y = tf.reshape(tf.range(1.0, 19.0), [9, 2])
got = tf.function(f, autograph=False, jit_compile=True)(x, m, y)
np.testing.assert_array_equal(got.numpy(), [[2219.0, 2422.0], [2300.0, 2512.0]])  # got [[16443., 18270.], [17172., 19080.]]
