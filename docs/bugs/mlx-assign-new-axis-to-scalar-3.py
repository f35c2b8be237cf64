import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array(1.0)
y = mx.array(1.0)
m = mx.array(True)
# raises ValueError: Cannot broadcast array of shape (1) into shape ().
v1 = x[None]
v1 = mx.where(m, y, v1)
x[None] = v1
mx.eval(x)
np.testing.assert_array_equal(np.array(x), 1.0)
