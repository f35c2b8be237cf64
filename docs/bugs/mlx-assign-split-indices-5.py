import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.arange(1.0, 13.0).reshape(1, 2, 3, 2)
i = mx.array([0, 1], dtype=mx.int64)
y = mx.array([1.0, 2.0, 3.0])
# raises ValueError: [broadcast_shapes] Shapes (3) and (2,3,2) cannot be broadcast.
got = mx.array(x)
got[-1, :, :, i] = y
mx.eval(got)
np.testing.assert_array_equal(np.array(got), [[[[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]], [[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]]]])
