import mlx.core as mx
import numpy as np

mx.set_default_device(mx.cpu)

i = mx.array([[[0, 2, 0, 2], [1, 0, 2, 1]]], dtype=mx.int64)
x = mx.array([-3.0, 3.0, 4.0, float("-inf")])
y = mx.arange(1.0, 7.0).reshape(1, 2, 3)
z = mx.array([[[[4.0, -0.0, 3.0], [-2.0, -2.0, 2.0]]], [[[2.0, -12.0, float("inf")], [16.0, 2.0, 6.0]]], [[[0.0, -12.0, -3.0], [-6.0, float("-inf"), 0.0]]]])
j = mx.array(0, dtype=mx.int64)
def body(a, b, c, d, e):
    v3 = a.at[b].maximum(1.0)
    return mx.add(v3, e.at[mx.arange(1)[:, None, None], mx.arange(2)[:, None], c].add(d))
v1_states = [y]
for v1_row in range(z.shape[0]):
    v1_states.append(body(v1_states[-1], j, i, x, z[v1_row, ...]))
got = mx.stack(v1_states[1:])
np.testing.assert_array_equal(np.array(got)[2, 0, 0, 2], float("nan"))  # got -inf
