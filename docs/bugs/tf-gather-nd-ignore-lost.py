import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

x = tf.constant([[[1.0], [2.0]], [[3.0], [4.0]]])
i = tf.constant([0, 1], dtype=tf.int64)
j = tf.constant(0, dtype=tf.int64)
# raises InvalidArgumentError: indices[1,1] = [1, 0, 1] does not index into param shape [2,2,1], node name: loop_body/…
def body(a, b, c):
    v2 = tf.gather_nd(b, tf.stack([tf.broadcast_to(tf.where(a < 0, a + 2, a), [2]), tf.where(c < 0, c + 1, c)], -1), bad_indices_policy="IGNORE")
    return v2
got = tf.vectorized_map(lambda lane: body(j, lane[0], i), (x,))
np.testing.assert_array_equal(got.numpy(), [[1.0, 0.0], [3.0, 0.0]])
