import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([[3.0, 3.0], [1.0, 1.0]])
y = mx.array([float("nan"), float("nan")])
i = mx.array([0, 1], dtype=mx.int64)
got = mx.vmap(lambda a, b, c: b.at[a].maximum(c), in_axes=(None, None, 0))(i, y, x)
np.testing.assert_array_equal(np.array(got), [[float("nan"), float("nan")], [float("nan"), float("nan")]])  # got [[3., 3.], [1., 1.]]
