import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

m = mx.array(True)
x = mx.array(1.0, dtype=mx.float16)
y = mx.array(np.arange(1, 65).reshape(4, 4, 4), mx.float16)
z = mx.array(np.arange(1, 65).reshape(4, 4, 4), mx.float16)
def body(a, b, c):
    v2 = mx.add(a, a)
    return mx.where(b, c, v2 @ v2)
got = mx.jvp(lambda lane: body(lane, m, x), [y], [z])[1][0]
np.testing.assert_array_equal(np.array(got), np.full((4, 4, 4), 0.0))
