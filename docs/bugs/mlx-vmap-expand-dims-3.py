import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([[1.0, 2.0], [3.0, 4.0]])
i = mx.full((2, 1, 0), 0, dtype=mx.int64)
# raises ValueError: Cannot broadcast array of shape (1,2,1,2) into shape (2,1,1,2).
def body(a, b):
    return mx.broadcast_to(a[None, None, ...], (2, 1, 2))
got = mx.vmap(body, in_axes=(1, None))(x, i)
mx.eval(got)
np.testing.assert_array_equal(np.array(got), [[[[1.0, 3.0]], [[1.0, 3.0]]], [[[2.0, 4.0]], [[2.0, 4.0]]]])
