import numpy as np
import torch

def f(x, i, y):
    x[...] = x.clone()
    return x.index_copy(0, (i.clamp(-2, 1) % 2).clamp(max=0) + torch.arange(2), y.expand(2))

x = torch.tensor([1.0, 2.0])
i = torch.tensor(0)
y = torch.tensor(-1.0)
got = torch.compile(f, fullgraph=True)(x, i, y)
np.testing.assert_array_equal(x.numpy(), [1.0, 2.0])  # got [-1., -1.]
