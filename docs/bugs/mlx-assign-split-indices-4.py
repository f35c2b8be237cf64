import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([1.0, 2.0])
y = mx.arange(1.0, 9.0).reshape(1, 2, 4)
m = mx.array([True, True, False, True])
# raises ValueError: [broadcast_shapes] Shapes (2) and (2,3) cannot be broadcast.
got = mx.array(y)
got[0, :, mx.argsort(~m)[:3]] = x
mx.eval(got)
np.testing.assert_array_equal(np.array(got), [[[1.0, 1.0, 3.0, 1.0], [2.0, 2.0, 7.0, 2.0]]])
