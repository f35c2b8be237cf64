import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([1.0, 2.0])
y = mx.array(1.0)
z = mx.array([[1.0, 2.0], [3.0, 4.0]])
m = mx.array([True, False])
w = mx.array([[1.0], [2.0]])
m1 = mx.array([[True, False], [True, False]])
def body(a, b, c, d, e, a1):
    v4_scores = mx.where(b, d, a) @ e.transpose(1, 0) * 4.0
    return mx.softmax(mx.where(a1, v4_scores, mx.array(float("-inf"), mx.float32)), -2) @ c
got = mx.grad(lambda lane: body(lane, m1, w, y, z, m).sum())(x)
np.testing.assert_allclose(np.array(got)[0], 0.0, rtol=0, atol=1.2e-38)  # got nan
