import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([1.0, 2.0])
y = mx.array([1.0])
z = mx.array([[1.0, 2.0], [3.0, 4.0]])
# raises ValueError: [addmm] input c must broadcast to the output shape
got = mx.vmap(lambda a, b, c: mx.addmm(c, a, b), in_axes=(None, None, 0))(z, x, y)
mx.eval(got)
np.testing.assert_array_equal(np.array(got), [[6.0, 12.0]])
