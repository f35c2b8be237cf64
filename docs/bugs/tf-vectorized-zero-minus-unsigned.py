import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

x = tf.constant([1, 2], dtype=tf.uint8)
# raises InvalidArgumentError: Value for attr 'T' of uint8 is not in the list of allowed values: bfloat16, half, float…
def body(a):
    return 0 - a
got = tf.vectorized_map(lambda lane: body(lane[0]), (x,))
np.testing.assert_array_equal(got.numpy(), [255, 254])
