import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, y):
    v1 = tf.reshape(tf.searchsorted(y, tf.reshape(x, [-1]), out_type=tf.int64), tf.shape(x))
    return v1

x = tf.constant(0.0, shape=[0, 2])
y = tf.constant([1.0, 2.0])
# raises InvalidArgumentError: Leading dim_size of both tensors must match.
got = tf.function(f, autograph=False)(x, y)
assert got.shape == (0, 2), got.shape
