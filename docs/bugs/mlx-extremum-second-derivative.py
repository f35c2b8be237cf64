import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([[1.0, 2.0], [3.0, 4.0]])
y = mx.array([[1.0, 2.0], [3.0, 4.0]])
z = mx.array([[1.0, 2.0], [3.0, 4.0]])
# raises ValueError: [gather_axis] Cannot calculate JVP with respect to indices. Use stop_gradient on indices to stop…
def body(a, b):
    return mx.jvp(lambda c: c.max(axis=(1,)), [a], [b])[1][0]
got = mx.jvp(lambda lane: body(lane, z), [x], [y])[1][0]
mx.eval(got)
np.testing.assert_array_equal(np.array(got), [0.0, 0.0])
