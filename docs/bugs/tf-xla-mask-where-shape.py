import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, m, m1):
    v1 = tf.boolean_mask(x, m)
    return v1, tf.where(m1, v1, x)

x = tf.constant([1])
m = tf.constant([True])
m1 = tf.constant([False])
v1, v2 = tf.function(f, autograph=False, jit_compile=True)(x, m, m1)
assert v2.shape == (1,), v2.shape  # got (32644,)
