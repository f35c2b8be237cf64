import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

i = mx.array([0, 1], dtype=mx.int64)
x = mx.array([[1.0], [2.0]])
j = mx.array(0, dtype=mx.int64)
def body(a, b, c):
    v3 = mx.where((mx.arange(1, dtype=mx.int64) >= mx.where(a < 0, a + 1, a)) & (mx.arange(1, dtype=mx.int64) < mx.where(c < 0, c + 1, c)), -1.0, b)
    return v3
got = mx.vmap(body, in_axes=(None, 0, 0))(j, x, i)
np.testing.assert_array_equal(np.array(got), [[1.0], [-1.0]])  # got [[1.], [2.]]
