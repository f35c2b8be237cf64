import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([[1.0, 3.0, 3.0, 2.0, 2.0, 3.0], [3.0, 1.0, 1.0, 3.0, 4.0, 2.0], [4.0, 3.0, 0.0, 1.0, -3.0, -1.0], [-3.0, 0.0, 3.0, 0.0, 2.0, 1.0], [-3.0, 1.0, 4.0, 0.0, 1.0, 3.0], [2.0, 0.0, -2.0, -3.0, float("nan"), -3.0]])
i = mx.array([3, 3, 0, 3, 0, 0], dtype=mx.int64)
v1 = x[-1]
got = v1.at[i].maximum(v1)
np.testing.assert_array_equal(np.array(got), [float("nan"), 0.0, -2.0, 2.0, float("nan"), -3.0])  # got [-3., 0., -2., 2., nan, -3.]
