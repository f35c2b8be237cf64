import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

i = tf.constant(0, dtype=tf.int64)
j = tf.constant(0, dtype=tf.int64)
x = tf.constant(0.0, shape=[2, 0, 1])
# raises InvalidArgumentError: Requested more than 0 entries, but params is empty. Params shape: [2,1,0]
got = tf.gather_nd(tf.transpose(x, perm=[0, 2, 1]), tf.stack([j, i], -1))
assert got.shape == (0,), got.shape
