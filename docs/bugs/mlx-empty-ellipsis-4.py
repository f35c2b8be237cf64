import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

i = mx.array(0, dtype=mx.int64)
j = mx.array([0], dtype=mx.int64)
x = mx.array([1.0, 2.0])
y = mx.arange(1.0, 9.0).reshape(2, 2, 2)
def body(a, b, c, d):
    return mx.add(d, a[:, b, ..., c])
got = mx.grad(lambda lane: body(lane, i, j, x).sum())(y)
np.testing.assert_array_equal(np.array(got), [[[1.0, 0.0], [0.0, 0.0]], [[1.0, 0.0], [0.0, 0.0]]])  # got [[[2., 0.], [0., 0.]], [[2., 0.], [0., 0.]]]
