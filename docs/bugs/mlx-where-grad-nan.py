import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

m = mx.array([True, False, True])
x = mx.array(np.arange(1, 10).reshape(3, 3), mx.float16)
y = mx.array([[[4.0, 4.0, 9.0], [3.0, 9.0, 2.0], [9.0, 9.0, 2.0]], [[16.0, 16.0, 81.0], [9.0, 81.0, 4.0], [81.0, 81.0, 4.0]], [[256.0, 256.0, 6560.0], [81.0, 6560.0, 16.0], [6560.0, 6560.0, 16.0]]], dtype=mx.float16)
z = mx.array(1.0, dtype=mx.float16)
def body(a, b, c, d):
    v2 = mx.where(c, a, b)
    def body2(e, a1):
        return mx.multiply(e, a1)
    v3_states = [d]
    for v3_row in range(v2.shape[0]):
        v3_states.append(body2(v3_states[-1], v2[v3_row, ...]))
    return mx.stack(v3_states[1:])
got = mx.grad(lambda lane: body(lane, y, m, x).sum())(z)
np.testing.assert_allclose(np.array(got), 180.0, rtol=0, atol=5.9)  # got nan
