import numpy as np
import torch

x = torch.tensor([1.0, 2.0, 3.0])
def body(a):
    def body2(b, c):
        return torch.select_scatter(b, c, 0, -3)
    return torch.vmap(body2, in_dims=(None, 0))(a, a)
got = torch.func.grad(lambda lane: body(lane).sum())(x)
np.testing.assert_array_equal(got.numpy(), [1.0, 4.0, 4.0])  # got [3., 6., 6.]
