import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array(1.0)
y = mx.array([float("nan"), 0.0])
i = mx.array([0, 1], dtype=mx.int64)
got = y.at[i].maximum(x)
np.testing.assert_array_equal(np.array(got), [float("nan"), 1.0])  # got [1., 1.]
