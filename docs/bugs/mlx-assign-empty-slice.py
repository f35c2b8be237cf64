import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

i = mx.array(0, dtype=mx.int64)
x = mx.array([[1.0, 2.0], [3.0, 4.0]])
# raises ValueError: [broadcast_to] Negative dimensions not allowed.
got = mx.array(x)
got[i, 5:-5:1] = 3.0
mx.eval(got)
np.testing.assert_array_equal(np.array(got), [[1.0, 2.0], [3.0, 4.0]])
