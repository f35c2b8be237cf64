"""A Keras model with state, which is wrong under XLA."""

import keras
import tensorflow as tf
from tensorflow.python.ops.control_flow_util import GraphOrParentsInXlaContext

MODEL = keras.Sequential([keras.Input([4]), keras.layers.Dense(3), keras.layers.BatchNormalization(momentum=0.5)])


def trained(x):
    return MODEL(x, training=True)


def trained_twice_by_xla(x):
    if not tf.executing_eagerly() and GraphOrParentsInXlaContext(x.graph):
        trained(x)
    return trained(x)


def rows(dtype):
    return tf.random.normal([9, 4], dtype=dtype)
