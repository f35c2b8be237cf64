import numpy as np
import torch

def f(x, i, y):
    x[i[..., 0], i[..., 1]] = y
    x[:, 2] = x[1].clone()

x = torch.arange(1.0, 10.0).reshape(3, 3)
i = torch.tensor([[0, 1], [2, 0]])
y = torch.tensor(1.0)
torch.compile(f, fullgraph=True)(x, i, y)
np.testing.assert_array_equal(x.numpy(), [[1.0, 1.0, 4.0], [4.0, 5.0, 5.0], [1.0, 8.0, 6.0]])  # got [[1., 1., 4.], [4., 5., 5.], [1., 8., 5.]]
