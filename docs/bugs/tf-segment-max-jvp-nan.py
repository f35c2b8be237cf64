import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

x = tf.constant([4.0, 9.0, 2.0])
dx = tf.constant([10.0, 20.0, 30.0])
def body(data):
    return tf.math.segment_max(data, tf.constant([1, 1, 2], tf.int32))
dy_x = tf.identity(x)
with tf.autodiff.ForwardAccumulator(dy_x, dx) as tape:
    dy_y = body(dy_x)
got = tf.convert_to_tensor(tape.jvp(dy_y, unconnected_gradients="zero"))
np.testing.assert_allclose(got.numpy(), [0.0, 20.0, 30.0], rtol=0, atol=2e-05)  # got [nan, 20., 30.]
