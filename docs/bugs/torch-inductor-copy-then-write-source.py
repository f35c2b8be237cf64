import numpy as np
import torch

def f(a, b):
    a[0:, :] = b[0:, :]
    b.mul_(5.0)

a = torch.arange(-6.0, 0.0).reshape(2, 3)
b = torch.arange(1.0, 7.0).reshape(2, 3)
torch.compile(f, fullgraph=True)(a, b)
np.testing.assert_array_equal(a.numpy(), np.arange(1, 7).reshape(2, 3))  # got [[ 5., 10., 15.], [20., 25., 30.]]
