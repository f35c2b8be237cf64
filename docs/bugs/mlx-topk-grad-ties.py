import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([[33.0, -66.0], [99.0, -66.0], [88.0, -44.0], [0.0, 0.0], [0.0, 0.0], [88.0, 132.0], [-66.0, 22.0], [-99.0, 0.0]])
v1 = mx.array([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0]], mx.float32)
got = mx.vjp(lambda a: mx.sort(mx.topk(a, 4, 0), 0)[::-1], [x], [v1])[1][0]
np.testing.assert_array_equal(np.array(got)[5, 1], 2.0)  # got 6.
