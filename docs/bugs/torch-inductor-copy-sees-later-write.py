import numpy as np
import torch

def f(x, y, i, z, j):
    x[j[..., 0]] = 10.0
    v2 = y.clone()
    v2[...] = x
    x.copy_(x.flatten().scatter(0, torch.arange(2).reshape((2,))[i[None][..., 0]].reshape(()).reshape(1), z.reshape(1)).reshape((2,)))
    return v2

x = torch.tensor([1.0, 2.0])
y = torch.tensor([1.0, 2.0])
i = torch.tensor([0])
z = torch.tensor(1.0)
j = torch.tensor([[0], [1]])
got = torch.compile(f, fullgraph=True)(x, y, i, z, j)
np.testing.assert_array_equal(got.numpy(), [10.0, 10.0])  # got [ 1., 10.]
