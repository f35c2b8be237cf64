import numpy as np
import torch

def f(x, y, z):
    v1 = x[:, :4]
    y[...] = z
    return v1

buffer1 = torch.tensor([2.0, -3.0, -1.0, 1.0, 3.0, -3.0, 3.0, 3.0, 3.0, -1.0, 2.0, 0.0, 0.0, 3.0, 1.0, 3.0, 3.0, 3.0, 4.0, 1.0, 1.0, 2.0, 4.0, 1.0, 2.0, 3.0, 0.0, 0.0, 0.0, 2.0, -3.0, -3.0, 4.0, -1.0, -1.0, 1.0, -3.0, 1.0, -1.0, -1.0, 0.0, 3.0, 2.0, 2.0, 0.0, 0.0, 3.0, 0.0, 4.0, -2.0, 3.0, 3.0, 0.0, -1.0, -1.0, 1.0, 1.0, 1.0, -1.0, 3.0, 3.0])
x = buffer1.as_strided((2, 5, 2, 1), (15, 3, 1, 1))
y = buffer1.as_strided((2, 2, 2, 1), (15, 3, 1, 1), 1)
z = torch.tensor(2.0)
# raises IndexError: Dimension out of range (expected to be in range of [-1, 0], but got 1)
got = torch.compile(f, backend="aot_eager", fullgraph=True)(x, y, z)
np.testing.assert_array_equal(got.numpy(), [[[[2.0], [2.0]], [[1.0], [2.0]], [[3.0], [3.0]], [[-1.0], [2.0]]], [[[3.0], [2.0]], [[4.0], [2.0]], [[2.0], [4.0]], [[2.0], [3.0]]]])
