import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([[1.0, 2.0]])
# raises ValueError: [gather_axis] Cannot calculate VJP with respect to indices. Use stop_gradient on indices to stop…
def body(a):
    return mx.jvp(lambda b: b.max(axis=(1,)), [a], [a])[1][0]
got = mx.grad(lambda lane: body(lane).sum())(x)
mx.eval(got)
np.testing.assert_allclose(np.array(got), [[0.0, 1.0]], rtol=0, atol=6.3e-07)
