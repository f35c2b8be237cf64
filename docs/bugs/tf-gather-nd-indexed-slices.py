import os

os.environ.update(TF_ENABLE_ONEDNN_OPTS="1")

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

x = tf.constant([1.0, 2.0])
i = tf.constant([0, 1], dtype=tf.int64)
y = tf.constant([1.0, 2.0])
# raises AttributeError: 'IndexedSlices' object has no attribute '_id'
def body(a, b):
    return tf.gather_nd(a, tf.expand_dims(b, -1))
v1_x = tf.identity(x)
with tf.autodiff.ForwardAccumulator(v1_x, y) as tape:
    v1_y = body(v1_x, i)
got = tf.convert_to_tensor(tape.jvp(v1_y, unconnected_gradients="zero"))
np.testing.assert_array_equal(got.numpy(), [1.0, 2.0])
