import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.arange(1.0, 9.0).reshape(2, 2, 2)
i = mx.array(0, dtype=mx.int64)
j = mx.array([[0, 1, 0], [1, 0, 1]], dtype=mx.int64)
got = mx.as_strided(x[:, j, ..., i], (3, 2, 3), (1, 0, 3))
np.testing.assert_array_equal(np.array(got), [[[1.0, 7.0, 3.0], [1.0, 7.0, 3.0]], [[5.0, 1.0, 7.0], [5.0, 1.0, 7.0]], [[3.0, 5.0, 1.0], [3.0, 5.0, 1.0]]])
