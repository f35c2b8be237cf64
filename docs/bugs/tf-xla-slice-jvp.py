import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x):
    def body(a):
        return tf.slice(a, [0], [2])
    v1_x = tf.identity(x)
    with tf.autodiff.ForwardAccumulator(v1_x, x) as tape:
        v1_y = body(v1_x)
    return tf.convert_to_tensor(tape.jvp(v1_y, unconnected_gradients="zero"))

x = tf.constant([1.0, 2.0])
# raises LookupError: gradient registry has no entry for: XlaDynamicUpdateSlice
got = tf.function(f, autograph=False, jit_compile=True)(x)
np.testing.assert_array_equal(got.numpy(), [1.0, 2.0])
