import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, i, y):
    def body(a, b, c):
        v2 = tf.raw_ops.TensorScatterUpdate(tensor=b, indices=tf.where(c < 0, c + [1], c)[None], updates=a[None], bad_indices_policy="IGNORE")
        return v2
    v1_x = tf.identity(y)
    with tf.GradientTape() as tape:
        tape.watch(v1_x)
        v1_y = body(v1_x, x, i)
    return tf.convert_to_tensor(tape.gradient(v1_y, v1_x, unconnected_gradients="zero"))

x = tf.constant([1.0])
i = tf.constant([3], dtype=tf.int64)
y = tf.constant(1.0)
got = tf.function(f, autograph=False, jit_compile=True)(x, i, y)
np.testing.assert_array_equal(got.numpy(), 0.0)  # got 1.
