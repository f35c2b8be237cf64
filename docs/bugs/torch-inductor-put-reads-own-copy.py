import numpy as np
import torch

def f(i, j, x):
    v1 = torch.gather(x, 1, j)
    v2 = v1[0]
    v3 = v1.clone()
    v3[i[..., 0], i[..., 1]] = v2
    return v3

i = torch.tensor([[-1, 1], [0, 0]])
j = torch.tensor([[0, 1]])
x = torch.tensor([[1.0, 2.0]])
got = torch.compile(f, fullgraph=True)(i, j, x)
np.testing.assert_array_equal(got.numpy(), [[2.0, 1.0]])  # got [[1., 1.]]
