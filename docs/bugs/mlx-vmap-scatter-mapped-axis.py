import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

i = mx.array(0, dtype=mx.int64)
x = mx.array([[1.0, 2.0], [3.0, 4.0]])
y = mx.array([[1.0], [2.0]])
def body(a, b, c):
    def body2(d, e):
        return mx.take(d, e, 1)
    return mx.vjp(lambda lane: body2(lane, b), [a], [c])[1][0]
got = mx.vmap(body, in_axes=(None, None, 1))(y, i, x)
np.testing.assert_array_equal(np.array(got), [[[1.0], [3.0]], [[2.0], [4.0]]])  # got [[[1.], [0.]], [[5.], [0.]]]
