import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, m, y, z):
    return tf.einsum("...abc,...acb,...bqc->...cq", tf.boolean_mask(x, m), z, y)

x = tf.reshape(tf.range(1.0, 13.0), [3, 2, 2])
m = tf.constant([True, False, True])
y = tf.reshape(tf.range(1.0, 9.0), [2, 2, 2])
z = tf.reshape(tf.range(1.0, 9.0), [2, 2, 2])
# raises InvalidArgumentError: TF to XLA legalization failed: <unknown>:0: error: loc(fused["Einsum:", "einsum/Einsum"…
got = tf.function(f, autograph=False, jit_compile=True)(x, m, y, z)
np.testing.assert_array_equal(got.numpy(), [[406.0, 642.0], [824.0, 1200.0]])
