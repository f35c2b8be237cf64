import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, y, z, w, x1):
    def body(a, b):
        return tf.concat([a, b], -1)
    v1_x = tf.identity(w)
    with tf.autodiff.ForwardAccumulator(v1_x, y) as tape:
        v1_y = body(v1_x, x)
    v1 = tf.convert_to_tensor(tape.jvp(v1_y, unconnected_gradients="zero"))
    def body2(c, d):
        v4 = tf.reshape(tf.tensor_scatter_nd_update(tf.reshape(c, [-1]), tf.reshape(tf.reshape(tf.range(1), [1, 1])[...], [1])[:, None], tf.reshape(d, [1])), [1, 1])
        return v4
    v3_x = tf.identity(x1)
    with tf.GradientTape() as tape:
        tape.watch(v3_x)
        v3_y = body2(v3_x, z)
    v3 = tf.convert_to_tensor(tape.jacobian(v3_y, v3_x, unconnected_gradients="zero"))
    return v1, v3

x = tf.constant([[[15.0, 1.0, 20.0], [26.0, -10.0, -20.0], [51.0, 35.0, 14.0], [24.0, 19.0, 18.0], [42.0, 34.0, -16.0]], [[23.0, 54.0, 4.0], [13.0, -23.0, 39.0], [-22.0, -25.0, 56.0], [41.0, -4.0, -2.0], [58.0, 12.0, 29.0]], [[-14.0, 53.0, -13.0], [33.0, 40.0, 55.0], [49.0, -24.0, 45.0], [47.0, -12.0, -1.0], [2.0, 32.0, -8.0]], [[-9.0, 17.0, 22.0], [5.0, -6.0, -5.0], [31.0, 38.0, -15.0], [0.0, 36.0, -29.0], [50.0, -30.0, 8.0]], [[-11.0, 11.0, 16.0], [43.0, 9.0, 28.0], [-3.0, 37.0, -7.0], [-26.0, -21.0, -28.0], [6.0, 57.0, 21.0]], [[-27.0, 48.0, -17.0], [-19.0, 10.0, 46.0], [30.0, 44.0, -18.0], [7.0, 3.0, 27.0], [59.0, 52.0, 25.0]]])
y = tf.constant([[[2.0], [9.0], [19.0], [11.0], [3.0]], [[-9.0], [-5.0], [-10.0], [15.0], [16.0]], [[-3.0], [10.0], [0.0], [7.0], [-4.0]], [[-7.0], [8.0], [-8.0], [-6.0], [6.0]], [[-1.0], [14.0], [12.0], [-2.0], [13.0]], [[18.0], [4.0], [1.0], [17.0], [5.0]]])
z = tf.constant([[2.0]], dtype=tf.float64)
w = tf.constant([[[-2.0], [10.0], [3.0], [11.0], [7.0]], [[15.0], [2.0], [0.0], [-9.0], [1.0]], [[8.0], [-5.0], [-8.0], [14.0], [13.0]], [[-6.0], [-7.0], [18.0], [9.0], [4.0]], [[6.0], [-10.0], [19.0], [-3.0], [16.0]], [[-4.0], [-1.0], [12.0], [17.0], [5.0]]])
x1 = tf.constant([[0.0]], dtype=tf.float64)
# raises InvalidArgumentError: Input 1 to node `PartitionedCall_1/gradient_tape/TensorScatterUpdate/pfor/Reshape_4` wi…
v1, v3 = tf.function(f, autograph=False, jit_compile=True)(x, y, z, w, x1)
np.testing.assert_array_equal(v3.numpy(), [[[[0.0]]]])
