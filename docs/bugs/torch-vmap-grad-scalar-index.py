import numpy as np
import torch

i = torch.tensor([0, 1])
x = torch.tensor([1.0, 2.0])
# raises RuntimeError: vmap: It looks like you're either (1) calling .item() on a Tensor or (2) attempting to use a Te…
def body(a, b):
    def body2(c, d):
        return c[d.clamp(-2, 1)]
    return torch.func.grad(lambda lane: body2(lane, b).sum())(a)
got = torch.vmap(body, in_dims=(None, 0))(x, i)
np.testing.assert_array_equal(got.numpy(), [[1.0, 0.0], [0.0, 1.0]])
