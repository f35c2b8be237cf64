import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, i, y):
    def body(a, b, c):
        def body2(d, e, a1):
            v3 = tf.reshape(tf.tensor_scatter_nd_add(tf.reshape(d, [-1]), tf.reshape(tf.gather(tf.reshape(tf.range(4), [2, 2]), e, axis=1), [4])[:, None], tf.reshape(a1, [4])), [2, 2])
            return v3
        v2 = tf.vectorized_map(lambda lane: body2(lane[0], lane[1], lane[2]), (a, b, tf.transpose(c, perm=[2, 0, 1])))
        return v2
    v1_x = tf.identity(x)
    with tf.GradientTape() as tape:
        tape.watch(v1_x)
        v1_y = body(v1_x, i, y)
    return tf.convert_to_tensor(tape.gradient(v1_y, v1_x, unconnected_gradients="zero"))

x = tf.reshape(tf.range(1.0, 9.0), [2, 2, 2])
i = tf.constant([[0, 1], [0, 1]], dtype=tf.int64)
y = tf.reshape(tf.range(1.0, 9.0), [2, 2, 2])
# raises InvalidArgumentError: XLA compilation requires a fixed tensor list size. Set the max number of elements. This…
got = tf.function(f, autograph=False, jit_compile=True)(x, i, y)
np.testing.assert_array_equal(got.numpy(), np.full((2, 2, 2), 1.0))
