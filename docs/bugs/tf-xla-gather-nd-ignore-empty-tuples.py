import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x, i, y):
    x = tf.reshape(tf.raw_ops.TensorScatterUpdate(tensor=tf.reshape(x, [-1]), indices=(tf.reshape(tf.gather_nd(tf.reshape(tf.range(1, 5), [2, 2]), i, bad_indices_policy="IGNORE"), [8]) - 1)[:, None], updates=tf.reshape(y, [8]), bad_indices_policy="IGNORE"), [2, 2])
    return x

x = tf.constant([[0.95944333, 2.885121], [-0.7850353, 2.2501655]])
i = tf.constant(0, dtype=tf.int64, shape=[2, 0])
y = tf.constant([[[0.7974148, 0.6809184], [-0.55881935, -1.8715829]], [[-0.3083143, -1.5750828], [1.5779259, 0.23168659]]])
# killed by SIGABRT: Check failed: builder_ != nullptr
x = tf.function(f, autograph=False, jit_compile=True)(x, i, y)
assert x.shape == (2, 2), x.shape
