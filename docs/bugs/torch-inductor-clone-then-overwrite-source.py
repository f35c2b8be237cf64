import numpy as np
import torch

def f(x, y, z):
    v1 = x.clone()
    v1[:, :-2] = z
    x[...] = y
    return v1

x = torch.arange(1.0, 10.0).reshape(3, 3)
y = torch.arange(1.0, 10.0).reshape(3, 3)
z = torch.tensor(1.0)
got = torch.compile(f, fullgraph=True)(x, y, z)
np.testing.assert_array_equal(got.numpy(), [[1.0, 2.0, 3.0], [1.0, 5.0, 6.0], [1.0, 8.0, 9.0]])  # got [[1., 2., 3.], [4., 5., 6.], [7., 8., 9.]]
