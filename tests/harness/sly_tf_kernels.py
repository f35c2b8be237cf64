"""Stand-ins for `tf.reverse`, with a gradient of their own or with none."""

import numpy as np
import tensorflow as tf


def _with_gradient(gradient):
    identity = tf.custom_gradient(lambda x: (tf.identity(x), gradient))
    return lambda x, axis: tf.reverse(identity(x), axis)


right = _with_gradient(lambda upstream: upstream)
gradient_has_a_typo = _with_gradient(lambda upstream: upstream.scaled)
gradient_reads_none = _with_gradient(lambda upstream, saved=None: upstream * saved[0])


def through_numpy(x, axis):
    return tf.constant(np.flip(x.numpy(), axis))


def stops_half_the_gradient(x, axis):
    return tf.reverse((x + tf.stop_gradient(x)) / 2, axis)
