import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

i = tf.constant([0, 1], dtype=tf.int64)
x = tf.constant(1.0)
y = tf.constant(0.0, shape=[2, 2, 0])
# raises InvalidArgumentError: Indices and updates specified for empty output shape
got = tf.tensor_scatter_nd_update(y, i[None], tf.broadcast_to(x, [0])[None])
assert got.shape == (2, 2, 0), got.shape
