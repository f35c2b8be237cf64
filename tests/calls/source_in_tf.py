"""A function of TensorFlow, with a weight, a tape and a loop."""

import numpy as np
import tensorflow as tf

kernel = tf.Variable(np.eye(3, dtype=np.float32) / 2)


def penalised(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.reduce_sum(tf.sin(x @ kernel))
    slope = tape.gradient(y, x)
    return tf.while_loop(lambda i, h: i < 2, lambda i, h: (i + 1, h * slope), (tf.constant(0), slope))[1]


def inputs(rows):
    return tf.constant(np.random.randn(rows + 2, 3), tf.float32)
