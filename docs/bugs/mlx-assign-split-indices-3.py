import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

m = mx.array([True, False, True])
x = mx.array([[[1.0]], [[2.0]]])
y = mx.arange(1.0, 7.0).reshape(3, 1, 2)
# raises ValueError: Cannot broadcast array of shape (2,1,1) into shape (1,2,1).
got = mx.array(y)
got[None, mx.argsort(~m)[:2], :, 1] = x
mx.eval(got)
np.testing.assert_array_equal(np.array(got), [[[1.0, 1.0]], [[3.0, 4.0]], [[5.0, 2.0]]])
