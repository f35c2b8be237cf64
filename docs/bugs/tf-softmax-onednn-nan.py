import os

os.environ.update(TF_ENABLE_ONEDNN_OPTS="1")

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

x = tf.constant([[[1.0, 4.0], [1.0, 4.0]], [[-3.0, float("nan")], [-3.0, -3.0]]])
got = tf.nn.softmax(x, 1)
np.testing.assert_allclose(got.numpy(), [[[0.5, 0.5], [0.5, 0.5]], [[0.5, float("nan")], [0.5, float("nan")]]], rtol=0, atol=1.7e-06)  # got [[[0.5, 0.5], [0.5, 0.5]], [[0.5, nan], [0.5, 0. ]]]
