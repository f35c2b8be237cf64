import numpy as np
import torch

def f(x, y, z):
    return torch.softmax(z @ y.permute(0, 1, 3, 2) * 2.0, -2) @ x

x = torch.arange(1.0, 17.0).reshape(2, 2, 2, 2)
y = torch.arange(1.0, 17.0).reshape(2, 2, 2, 2)
z = torch.arange(1.0, 17.0).reshape(2, 2, 2, 2)
got = torch.compile(f, fullgraph=True)(x, y, z)
np.testing.assert_allclose(got.numpy(), [[[[1e-05, 1e-05], [3.99999, 5.99999]], [[0.0, 0.0], [12.0, 14.0]]], [[[0.0, 0.0], [20.0, 22.0]], [[0.0, 0.0], [28.0, 30.0]]]], rtol=0, atol=0.069)
