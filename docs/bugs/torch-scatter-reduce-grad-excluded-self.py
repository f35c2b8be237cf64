import numpy as np
import torch

x = torch.tensor([1.0, 2.0])
i = torch.tensor([0, 1])
y = torch.tensor(1.0)
def body(a, b, c):
    return b.scatter_reduce(0, c, a.expand(2), "amax", include_self=False)
got = torch.func.grad(lambda lane: body(lane, x, i).sum())(y)
np.testing.assert_allclose(got.numpy(), 2.0, rtol=0, atol=1.5e-06)  # got 1.5
