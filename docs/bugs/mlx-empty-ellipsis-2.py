import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

i = mx.array(0, dtype=mx.int64)
x = mx.arange(1.0, 9.0).reshape(2, 2, 2)
j = mx.array([0, 1], dtype=mx.int64)
got = x[:, i, ..., j]
np.testing.assert_array_equal(np.array(got), [[1.0, 5.0], [2.0, 6.0]])  # got [[1., 2.], [5., 6.]]
