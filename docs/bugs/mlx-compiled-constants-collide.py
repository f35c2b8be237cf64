import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

def f(x, y):
    v4 = mx.add(mx.multiply(x, mx.array(3.0, mx.float32)), mx.array(15.0, mx.float32))
    v5 = mx.array(31.0, mx.float32)
    return mx.concatenate([v4, mx.add(mx.multiply(y, v5), mx.array(5.0, mx.float32))], 0)

x = mx.array([1.0, 2.0])
y = mx.array([1.0, 2.0])
got = mx.compile(f)(x, y)
np.testing.assert_array_equal(np.array(got), [18.0, 21.0, 36.0, 67.0])  # got [36., 67., 36., 67.]
