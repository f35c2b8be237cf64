import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([2.0, -1.0, 1.0, 0.0])
def body(a):
    def body2(b):
        return mx.cumprod(b, 0)
    return mx.grad(lambda lane: body2(lane).sum())(a)
got = mx.grad(lambda lane: body(lane).sum())(x)
np.testing.assert_allclose(np.array(got), [0.0, 6.0, -1.0, -1.0], rtol=0, atol=3.6e-05)  # got [nan, nan, nan, nan]
