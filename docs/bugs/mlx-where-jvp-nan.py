import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

m = mx.array(True)
x = mx.array([203.0, 270.0], dtype=mx.float16)
y = mx.array([203.0, 270.0], dtype=mx.float16)
z = mx.array([1.0, 2.0], dtype=mx.float16)
def body(a, b, c):
    return mx.where(c, mx.array(1.0, mx.float16), b.at[...].multiply(a))
got = mx.jvp(lambda lane: body(lane, y, m), [z], [x])[1][0]
np.testing.assert_array_equal(np.array(got), [0.0, 0.0])  # got [ 0., nan]
