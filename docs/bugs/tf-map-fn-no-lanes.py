import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

x = tf.constant(0.0, shape=[0, 2])
def body(a):
    return tf.math.negative(a)
got = tf.map_fn(lambda lane: body(lane[0]), (x,), fn_output_signature=tf.float32)
assert got.shape == (0, 2), got.shape  # got (0,)
