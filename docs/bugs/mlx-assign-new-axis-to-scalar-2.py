import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array(1.0)
y = mx.array(1.0)
# raises ValueError: Cannot broadcast array of shape (1) into shape ().
got = mx.array(x)
got[None] += y
mx.eval(got)
np.testing.assert_array_equal(np.array(got), 2.0)
