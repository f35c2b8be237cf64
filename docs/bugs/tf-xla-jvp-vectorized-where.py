import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(m, x, y, z):
    def body(a, b, c):
        def body2(d, e, a1):
            return tf.where(e, a1, d)
        return tf.vectorized_map(lambda lane: body2(a, lane[0], lane[1]), (b, c))
    v1_x = tf.identity(z)
    with tf.autodiff.ForwardAccumulator(v1_x, y) as tape:
        v1_y = body(v1_x, m, x)
    return tf.convert_to_tensor(tape.jvp(v1_y, unconnected_gradients="zero"))

m = tf.constant([True])
x = tf.constant([1.0])
y = tf.constant(1.0)
z = tf.constant(1.0)
# raises TypeError: 'NoneType' object cannot be interpreted as an integer
got = tf.function(f, autograph=False, jit_compile=True)(m, x, y, z)
np.testing.assert_array_equal(got.numpy(), [0.0])
