import numpy as np
import torch

x = torch.tensor(1.0)
y = torch.tensor([1.0, 2.0])
i = torch.tensor([0, 1])
z = torch.tensor([1.0, 2.0])
def body(a, b, c):
    return a.scatter_reduce(0, b, c.expand(2), "prod")
got = torch.func.jvp(lambda lane: body(lane, i, x), (y.contiguous(),), (z.contiguous(),))[1]
np.testing.assert_allclose(got.numpy(), [1.0, 2.0], rtol=0, atol=1.8e-06)  # got [0., 0.]
