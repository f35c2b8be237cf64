import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([-2.0, 4.0])
i = mx.array([0, 0], dtype=mx.int64)
y = mx.array([[[1.0], [2.0], [3.0]]])
got = y.at[0, ::-2, i].minimum(x)
np.testing.assert_array_equal(np.array(got), [[[1.0], [2.0], [-2.0]]])  # got [[[-2.], [ 2.], [-2.]]]
