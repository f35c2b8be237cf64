import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

i = mx.array([0, 1], dtype=mx.int64)
x = mx.array([[1.0, 2.0], [3.0, 4.0]])
y = mx.array([[1.0, 2.0], [3.0, 4.0]])
j = mx.array(0, dtype=mx.int64)
def body(a, b, c, d):
    v3 = mx.where((mx.arange(2, dtype=mx.int64)[:, None] >= mx.where(b < 0, b + 2, b)) & (mx.arange(2, dtype=mx.int64)[:, None] < mx.where(c < 0, c + 2, c)), 2.0, a)
    return mx.tensordot(v3, d, axes=((1,), (0,)))
got = mx.vmap(body, in_axes=(None, None, 0, 0))(x, j, i, y)
np.testing.assert_array_equal(np.array(got), [[5.0, 11.0], [14.0, 25.0]])  # got [[ 5., 11.], [11., 25.]]
