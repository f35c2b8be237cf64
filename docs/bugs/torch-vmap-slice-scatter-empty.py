import numpy as np
import torch

x = torch.tensor([[1.0, 2.0]])
y = torch.tensor(1.0)
# raises RuntimeError: upper bound and lower bound inconsistent with step sign
def body(a, b):
    return torch.slice_scatter(b, a.expand(0), 0, 1, -1)
got = torch.vmap(body, in_dims=(None, 0))(y, x)
np.testing.assert_array_equal(got.numpy(), [[1.0, 2.0]])
