import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, y):
    def body(a, b):
        return tf.tile(a, [1]) + a
    v1 = tf.scan(lambda carry, lane: tf.ensure_shape(body(y, lane[0]), [1]), (x,), tf.zeros([1], tf.float32))
    return v1

x = tf.constant([1.0])
y = tf.constant([1.0])
got = tf.function(f, autograph=False)(x, y)
assert got.shape == (1, 1), got.shape  # got (0,)
