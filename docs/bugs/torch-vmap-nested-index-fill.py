import numpy as np
import torch

i = torch.tensor([0, 1])
x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
# raises RuntimeError: vmap: index_fill_(self, *extra_args) is not possible because there exists a Tensor `other` in e…
def body(a, b):
    def body2(c, d):
        return c.index_fill(0, d.flatten(), 0.0)
    return torch.vmap(body2, in_dims=(0, None))(a, b)
got = torch.vmap(body, in_dims=(None, 0))(x, i)
np.testing.assert_array_equal(got.numpy(), [[[0.0, 2.0], [0.0, 4.0]], [[1.0, 0.0], [3.0, 0.0]]])
