import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(i, x):
    v1 = tf.gather_nd(tf.transpose(x, perm=[2, 0, 1]), tf.expand_dims(tf.where(i < 0, i + 2, i), -1), bad_indices_policy="IGNORE")
    return v1

i = tf.constant(0, dtype=tf.int64)
x = tf.reshape(tf.range(1.0, 9.0), [2, 2, 2])
# raises InvalidArgumentError: Indices rank must be equal to output rank (with channel dimension) or 1 less (w/o chann…
got = tf.function(f, autograph=False, jit_compile=True)(i, x)
np.testing.assert_array_equal(got.numpy(), [[1.0, 3.0], [5.0, 7.0]])
