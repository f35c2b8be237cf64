import numpy as np
import torch

def f(x, y, z):
    v2 = x.clone()
    v2[...] = 0j
    x[0, 1:-1] = z
    return v2, x[-8] + y

x = torch.tensor(np.arange(1, 33).reshape(8, 4), dtype=torch.complex64)
y = torch.tensor((1+0j))
z = torch.tensor([(1+0j), (2+0j)])
v2, v4 = torch.compile(f, fullgraph=True)(x, y, z)
np.testing.assert_array_equal(v4.numpy(force=True), [(2+0j), (2+0j), (3+0j), (5+0j)])  # got [2.+0.j, 3.+0.j, 4.+0.j, 5.+0.j]
