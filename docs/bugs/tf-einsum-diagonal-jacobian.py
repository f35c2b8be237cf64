import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

x = tf.constant([[1.0, 2.0], [3.0, 4.0]])
y = tf.constant([1.0, 2.0])
# raises ValueError: Output subscripts contain a label appearing more than once: bap,p->baa
def body(a, b):
    return tf.einsum("aa,p->ap", a, b)
v1_x = tf.identity(x)
with tf.GradientTape() as tape:
    tape.watch(v1_x)
    v1_y = body(v1_x, y)
got = tf.convert_to_tensor(tape.jacobian(v1_y, v1_x, unconnected_gradients="zero"))
np.testing.assert_array_equal(got.numpy(), [[[[1.0, 0.0], [0.0, 0.0]], [[2.0, 0.0], [0.0, 0.0]]], [[[0.0, 0.0], [0.0, 1.0]], [[0.0, 0.0], [0.0, 2.0]]]])
