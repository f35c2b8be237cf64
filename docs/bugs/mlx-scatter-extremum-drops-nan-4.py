import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.arange(1.0, 7.0).reshape(2, 3)
y = mx.array([[-1.0, 0.0, float("nan")], [4.0, 1.0, -3.0], [2.0, 3.0, -1.0]])
i = mx.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], dtype=mx.int64)
got = x.at[i, mx.arange(3)].minimum(y)
np.testing.assert_array_equal(np.array(got), [[-1.0, 1.0, float("nan")], [4.0, 0.0, -3.0]])  # got [[-1., 1., -1.], [ 4., 0., -3.]]
