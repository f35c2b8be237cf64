import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(m, x):
    return tf.broadcast_to(tf.boolean_mask(x, m), [2, 2, 2])

m = tf.constant([False, True])
x = tf.constant([1.0, 2.0])
got = tf.function(f, autograph=False, jit_compile=True)(m, x)
assert got.shape == (2, 2, 2), got.shape  # got (2, 2, 1)
