import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.arange(1.0, 17.0).reshape(2, 2, 2, 2)
i = mx.array(0, dtype=mx.int64)
j = mx.array(0, dtype=mx.int64)
y = mx.array(1.0)
# raises ValueError: [reshape] Cannot reshape array of size 2 into shape (1).
got = mx.array(x)
got[i, :, j, :] = y
mx.eval(got)
np.testing.assert_array_equal(np.array(got), [[[[1.0, 1.0], [3.0, 4.0]], [[1.0, 1.0], [7.0, 8.0]]], [[[9.0, 10.0], [11.0, 12.0]], [[13.0, 14.0], [15.0, 16.0]]]])
