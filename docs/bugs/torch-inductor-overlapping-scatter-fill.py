import numpy as np
import torch

def f(x, i, y, m, j):
    x.scatter_(0, i, torch.tensor(1.0, dtype=torch.float32).expand(2, 2))
    v2 = x.clone()
    v2[m] = y
    return torch.zeros((2, 2), dtype=torch.float32).index_add(0, j, v2)

buffer1 = torch.tensor([2.0, 0.0, -2.0, 3.0, 5.0, 0.0, -1.0, 1.0])
x = buffer1.as_strided((2, 2), (2, 1))
i = torch.tensor([[1, 1], [1, 1]])
y = buffer1.as_strided((), (), 1)
m = torch.tensor([[False, False], [False, False]])
j = torch.tensor([1, 0])
got = torch.compile(f, fullgraph=True)(x, i, y, m, j)
np.testing.assert_array_equal(got.numpy(), [[1.0, 1.0], [2.0, 0.0]])  # got [[-2., 3.], [ 2., 0.]]
