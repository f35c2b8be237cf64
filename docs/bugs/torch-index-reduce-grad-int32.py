import numpy as np
import torch

i = torch.tensor(0, dtype=torch.int32)
x = torch.tensor(1.0)
y = torch.tensor([1.0, 2.0])
# raises IndexError: index_fill_(): Expected dtype int64 for index.
def body(a, b, c):
    return a.index_reduce(0, b.flatten(), c.reshape(1), "amax", include_self=False)
got = torch.func.grad(lambda lane: body(lane, i, x).sum())(y)
np.testing.assert_allclose(got.numpy(), [0.0, 1.0], rtol=0, atol=6.3e-07)
