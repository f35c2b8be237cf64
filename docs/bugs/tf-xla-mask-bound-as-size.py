import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(m, x, y):
    return tf.tensordot(tf.boolean_mask(y, m), x, [[1, 0], [0, 1]])

m = tf.constant([True, True, True, False, True])
x = tf.reshape(tf.range(1.0, 9.0), [2, 4])
y = tf.reshape(tf.range(1.0, 11.0), [5, 2])
# raises InvalidArgumentError: Matrix size-incompatible: In[0]: [1,10], In[1]: [8,1]
got = tf.function(f, autograph=False, jit_compile=True)(m, x, y)
np.testing.assert_array_equal(got.numpy(), 214.0)
