import numpy as np
import torch

def f(x, i, y, m):
    v1 = x.clone()
    v1[i[..., 0]] = y
    v3 = v1.clone()
    v3[m] = 2.0
    return v3

x = torch.tensor([[[1.0], [2.0]], [[3.0], [4.0]]])
i = torch.tensor([[0], [1]])
y = torch.tensor(1.0)
m = torch.tensor([[[True], [False]], [[True], [False]]])
got = torch.compile(f, fullgraph=True)(x, i, y, m)
np.testing.assert_array_equal(got.numpy(), [[[2.0], [1.0]], [[2.0], [1.0]]])  # got [[[1.], [1.]], [[1.], [1.]]]
