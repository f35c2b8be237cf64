import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

i = mx.array([0, 1], dtype=mx.int64)
x = mx.array([1.0, 2.0])
y = mx.arange(1.0, 13.0).reshape(3, 2, 2)
got = mx.array(y)
got[2, :, i] = x
np.testing.assert_array_equal(np.array(got), [[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]], [[1.0, 1.0], [2.0, 2.0]]])  # got [[[1., 2.], [3., 4.]], [[5., 6.], [7., 8.]], [[1., 2.], [1., 2.]]]
