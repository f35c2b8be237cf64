import numpy as np
import torch

x = torch.tensor([1.0, 2.0])
y = torch.tensor([1.0])
i = torch.tensor(0)
# raises RuntimeError: vmap: It looks like you're either (1) calling .item() on a Tensor or (2) attempting to use a Te…
def body(a, b, c):
    def body2(d, e, a1):
        return d.index_reduce(0, e.flatten(), a1.reshape(1), "prod")
    return torch.func.grad(lambda lane: body2(lane, a, c).sum())(b)
got = torch.vmap(body, in_dims=(None, None, 0))(i, y, x)
np.testing.assert_allclose(got.numpy(), [[1.0], [2.0]], rtol=0, atol=2.5e-06)
