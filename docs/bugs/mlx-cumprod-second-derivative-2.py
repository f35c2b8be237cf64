import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([[2160.0, 360.0], [-180.0, -36.0], [0.0, 0.0]])
y = mx.array([1.0, 2.0])
v1 = x[-1]
def body(a, b):
    return mx.vjp(lambda c: mx.cumprod(c, 0), [b], [a])[1][0]
got = mx.grad(lambda lane: body(lane, v1).sum())(y)
np.testing.assert_allclose(np.array(got), [1.0, 0.0], rtol=0, atol=1.9e-06)  # got [nan, nan]
