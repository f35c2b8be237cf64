import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, y):
    return tf.reduce_sum(x, [0, -2])

x = tf.constant([[1.0]])
y = tf.constant([[1.0]])
try:
    got = tf.function(f, autograph=False)(x, y)
except Exception:
    pass
else:
    raise AssertionError("the invalid program returned a result")
