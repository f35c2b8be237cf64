import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

i = mx.array(0, dtype=mx.int64)
x = mx.array(1.0)
y = mx.array([[1.0, 2.0], [3.0, 4.0]])
# raises ValueError: [reshape] Cannot reshape array of size 1 into shape (1,2).
def body(a, b, c):
    v2 = mx.array(b)
    v2[c, :] = a
    return v2
got = mx.grad(lambda lane: body(lane, y, i).sum())(x)
mx.eval(got)
np.testing.assert_array_equal(np.array(got), 2.0)
