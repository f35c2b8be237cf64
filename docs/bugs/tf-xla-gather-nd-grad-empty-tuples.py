import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(i, x, y):
    def body(a, b):
        return tf.gather_nd(a, b)
    v1_x = tf.identity(y)
    with tf.GradientTape() as tape:
        tape.watch(v1_x)
        v1_y = body(v1_x, i)
    return tf.convert_to_tensor(tape.gradient(v1_y, v1_x, x, unconnected_gradients="zero"))

i = tf.constant(0, dtype=tf.int64, shape=[2, 0])
x = tf.constant([[1.0], [2.0]])
y = tf.constant([1.0])
got = tf.function(f, autograph=False, jit_compile=True)(i, x, y)
np.testing.assert_array_equal(got.numpy(), [3.0])  # got [2.]
