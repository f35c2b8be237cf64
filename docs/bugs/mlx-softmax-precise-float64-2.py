import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([[1.0, 2.0], [3.0, 4.0]], dtype=mx.float64)
got = mx.vmap(lambda a: mx.softmax(a, 0, precise=True), in_axes=(1,))(x)
np.testing.assert_allclose(np.array(got), [[0.11920292202211755, 0.8807970779778823], [0.11920292202211755, 0.8807970779778823]], rtol=0, atol=5.8e-15)  # got [[0.11920292, 0.88079703], [0.11920292, 0.88079703]]
