import numpy as np
import torch

x = torch.tensor([1.0, 2.0, 3.0])
i = torch.zeros((2, 3, 0), dtype=torch.int64)
# raises RuntimeError: The size of tensor a (2) must match the size of tensor b (3) at non-singleton dimension 0
def body(a, b):
    def body2(c, d):
        v3 = c.flatten().scatter(0, torch.arange(1).reshape(()).flatten()[d].reshape(0), c.expand(2, 0).reshape(0)).reshape(())
        return v3
    return torch.func.grad(lambda lane: body2(lane, b).sum())(a)
got = torch.vmap(body, in_dims=(0, 1))(x, i)
np.testing.assert_array_equal(got.numpy(), [1.0, 1.0, 1.0])
