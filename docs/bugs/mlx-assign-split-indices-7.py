import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([1.0, 2.0, 3.0])
y = mx.arange(1.0, 19.0).reshape(3, 3, 2)
i = mx.array([0, 1, 0], dtype=mx.int64)
got = y.at[-3, :, i].maximum(x)
np.testing.assert_array_equal(np.array(got), np.arange(1, 19).reshape(3, 3, 2))
