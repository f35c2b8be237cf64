"""Keras' applications, on TensorFlow. Only the builders behind the public names can make them this small."""

from typing import Any

import tensorflow as tf
from keras.src.applications.convnext import ConvNeXt
from keras.src.applications.efficientnet import DEFAULT_BLOCKS_ARGS, EfficientNet

_BARE = {"weights": None, "include_top": False, "input_shape": (32, 32, 3)}

convnext = ConvNeXt([1, 0, 0, 0], [16] * 4, layer_scale_init_value=1.0, name="convnext", **_BARE)


def convnext_inputs(batch: int, dtype: Any) -> Any:
    return tf.random.uniform([batch, 32, 32, 3], 0, 255, dtype)


_EFFICIENTNET = EfficientNet(0.125, 0.5, 32, drop_connect_rate=0.0, blocks_args=DEFAULT_BLOCKS_ARGS[1:2], **_BARE)


def efficientnet(images: Any) -> Any:
    return _EFFICIENTNET(images, training=True)


efficientnet_inputs = convnext_inputs
