import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

i = mx.array([[-2, -2], [-2, 0]], dtype=mx.int64)
j = mx.array([0, 1], dtype=mx.int64)
x = mx.array([2.0])
def body(a, b, c):
    def body2(d, e, a1):
        v4 = mx.where((mx.arange(1, dtype=mx.int64) >= mx.where(e < 0, e + 1, e)) & (mx.arange(1, dtype=mx.int64) < mx.where(a1 < 0, a1 + 1, a1)), 1.0, d)
        return v4
    return mx.vmap(body2, in_axes=(None, 0, None))(a, b, c)
got = mx.vmap(body, in_axes=(None, 0, 0))(x, i, j)
np.testing.assert_array_equal(np.array(got), [[[2.0], [2.0]], [[1.0], [1.0]]])  # got [[[2.], [1.]], [[2.], [2.]]]
