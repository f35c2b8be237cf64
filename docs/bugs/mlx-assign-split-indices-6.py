import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.arange(1.0, 9.0).reshape(2, 2, 2)
i = mx.array([0, 1], dtype=mx.int64)
y = mx.array([1.0, 2.0])
got = x.at[-1, :, i].add(y)
np.testing.assert_array_equal(np.array(got), [[[1.0, 2.0], [3.0, 4.0]], [[6.0, 7.0], [9.0, 10.0]]])  # got [[[ 1., 2.], [ 3., 4.]], [[ 6., 8.], [ 8., 10.]]]
