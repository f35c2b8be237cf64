import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(m, x):
    v1 = tf.gather_nd(tf.transpose(x[None, :, :], perm=[0, 2, 1, 3]), tf.stack([tf.zeros([1], tf.int64), tf.where(m)[:, 0]], -1), bad_indices_policy="IGNORE")
    return v1

m = tf.constant([True, False])
x = tf.reshape(tf.range(1.0, 9.0), [2, 2, 2])
# raises InvalidArgumentError: Shapes of all inputs must match: values[0].shape = [1] != values[1].shape = [2]
got = tf.function(f, autograph=False, jit_compile=True)(m, x)
np.testing.assert_array_equal(got.numpy(), [[[1.0, 2.0], [5.0, 6.0]]])
