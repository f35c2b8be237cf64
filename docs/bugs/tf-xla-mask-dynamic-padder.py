import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, m, i):
    v1 = tf.gather_nd(tf.transpose(x, perm=[0, 2, 1]), tf.stack([tf.where(m)[:, 0], tf.broadcast_to(i, [1])], -1))
    return v1

x = tf.constant([[[1.0, 2.0], [3.0, 4.0]]])
m = tf.constant([True])
i = tf.constant(0, dtype=tf.int64)
# raises InternalError: RET_CHECK failure (external/xla/xla/service/dynamic_padder.cc:2026) op_support != OpDynamismSu…
got = tf.function(f, autograph=False, jit_compile=True)(x, m, i)
np.testing.assert_array_equal(got.numpy(), [[1.0, 3.0]])
