import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([[[0.0, 5.0], [-4.0, 11.0]], [[-6.0, -2.0], [6.0, -3.0]]])
y = mx.array([1.0, 2.0])
i = mx.array([0, 1], dtype=mx.int64)
got = x.at[1, :, i].maximum(y)
np.testing.assert_array_equal(np.array(got), [[[0.0, 5.0], [-4.0, 11.0]], [[1.0, 1.0], [6.0, 2.0]]])  # got [[[ 0., 5.], [-4., 11.]], [[ 1., 2.], [ 6., 2.]]]
