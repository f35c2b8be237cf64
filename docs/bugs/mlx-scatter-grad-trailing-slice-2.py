import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([[1.0, 2.0], [3.0, 4.0]])
i = mx.array(0, dtype=mx.int64)
y = mx.array(1.0)
# raises ValueError: [reshape] Cannot reshape array of size 1 into shape (1,2).
def body(a, b, c):
    v2 = mx.array(a)
    v2[c, :] += b
    return v2
got = mx.grad(lambda lane: body(lane, y, i).sum())(x)
mx.eval(got)
np.testing.assert_array_equal(np.array(got), [[1.0, 1.0], [1.0, 1.0]])
