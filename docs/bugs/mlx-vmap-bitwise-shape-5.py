import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

i = mx.array([0, 1], dtype=mx.int64)
x = mx.array([2], dtype=mx.int64)
y = mx.array([[[1.0, 2.0], [3.0, 4.0]]])
def body(a, b, c):
    v2 = a[0]
    v3 = c[0]
    v5 = mx.where((mx.arange(2, dtype=mx.int64)[:, None] >= mx.where(b < 0, b + 2, b)) & (mx.arange(2, dtype=mx.int64)[:, None] < mx.where(v3 < 0, v3 + 2, v3)) & (mx.arange(2, dtype=mx.int64) >= mx.where(b < 0, b + 2, b)) & (mx.arange(2, dtype=mx.int64) < mx.where(v3 < 0, v3 + 2, v3)), 10.0, v2)
    return v5
got = mx.vmap(body, in_axes=(None, 0, None))(y, i, x)
np.testing.assert_array_equal(np.array(got), [[[10.0, 10.0], [10.0, 10.0]], [[1.0, 2.0], [3.0, 10.0]]])  # got [[[10., 10.], [10., 10.]], [[ 1., 2.], [ 3., 4.]]]
