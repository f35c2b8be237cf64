import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, m):
    v1 = tf.boolean_mask(x, m)
    return v1, tf.identity(v1)

compiled = tf.function(f, autograph=False, jit_compile=True)

x = tf.reshape(tf.range(1.0, 9.0), [2, 2, 2])
m = tf.constant(True, shape=[2, 2, 2])
v1, v2 = compiled(x, m)

x = tf.reshape(tf.range(1.0, 9.0), [2, 2, 2])
m = tf.constant(True, shape=[2, 2, 2])
# killed by SIGABRT: Check failed: size == kUnboundedSize (-1535188832 vs. -9223372036854775808) the 0-th dimen…
v1, v2 = compiled(x, m)
np.testing.assert_array_equal(v1.numpy(), np.arange(1, 9))
