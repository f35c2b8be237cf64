import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([[1.0, 2.0], [3.0, 4.0]])
y = mx.array([1.0, 2.0])
z = mx.array(1.0)
v1 = mx.array([[1.0, 2.0], [3.0, 4.0]], mx.float32)
def body(a, b, c):
    return mx.addmm(c, a, b, alpha=2)
got = mx.jvp(lambda lane: body(lane, y, z), [x], [v1])[1][0]
np.testing.assert_array_equal(np.array(got), [10.0, 22.0])  # got [ 5., 11.]
