import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(m, x):
    def body(a):
        return a + a[:]
    return tf.cond(m, lambda: body(x), lambda: x)

m = tf.constant(True)
x = tf.constant([1.0, 2.0])
got = tf.function(f, autograph=False)(m, x)
assert got.shape == (2,), got.shape  # got (0,)
