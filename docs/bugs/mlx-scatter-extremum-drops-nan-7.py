import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

x = mx.array([1.0, 2.0, 3.0])
i = mx.array([0, 1, 2], dtype=mx.int64)
y = mx.array([[-2.0, 2.0, 0.0], [0.0, -3.0, -2.0], [4.0, 2.0, float("nan")], [0.0, 2.25, 2.0]])
z = mx.array(1.0)
def body(a, b, c, d):
    return mx.add(a.at[c].maximum(b), d)
v1_states = [x]
for v1_row in range(y.shape[0]):
    v1_states.append(body(v1_states[-1], z, i, y[v1_row, ...]))
got = mx.stack(v1_states[1:])
np.testing.assert_allclose(np.array(got), [[-1.0, 4.0, 3.0], [1.0, 1.0, 1.0], [5.0, 3.0, float("nan")], [5.0, 5.25, float("nan")]], rtol=0, atol=1.3e-06)
