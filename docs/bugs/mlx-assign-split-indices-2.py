import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.arange(1.0, 9.0).reshape(2, 2, 2)
i = mx.full((0,), 0, dtype=mx.int64)
y = mx.array([1.0, 2.0])
# raises ValueError: [broadcast_shapes] Shapes (2) and (2,0) cannot be broadcast.
got = mx.array(x)
got[-1, :, i] = y
mx.eval(got)
np.testing.assert_array_equal(np.array(got), np.arange(1, 9).reshape(2, 2, 2))
