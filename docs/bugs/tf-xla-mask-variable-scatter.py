import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")
DEVICE = "/CPU:0"

with tf.device(DEVICE):
    v2_variable = tf.Variable(tf.zeros([2], tf.float32))
def f(x, m, y, i):
    v1 = tf.boolean_mask(x, m)
    v2_variable.assign(y)
    v2_variable.scatter_mul(tf.IndexedSlices(v1, i))
    return v2_variable.read_value()

x = tf.range(1.0, 6.0)
m = tf.constant([True, False, True, True, True])
y = tf.constant([1.0, 2.0])
i = tf.constant([0, 1, 0, 1], dtype=tf.int64)
# raises InternalError: RET_CHECK failure (tensorflow/compiler/tf2xla/xla_op_kernel.cc:750) handle.valid()
got = tf.function(f, autograph=False, jit_compile=True)(x, m, y, i)
np.testing.assert_array_equal(got.numpy(), [4.0, 30.0])
