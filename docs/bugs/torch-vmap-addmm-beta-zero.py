import numpy as np
import torch

x = torch.tensor([[[1.0, 2.0], [3.0, 4.0]]])
y = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
z = torch.tensor(float("nan"))
def body(a, b, c):
    return torch.addmm(a, b, c, beta=0.0)
got = torch.vmap(body, in_dims=(None, None, 0))(z, y, x)
np.testing.assert_array_equal(got.numpy(), [[[7.0, 10.0], [15.0, 22.0]]])  # got [[[nan, nan], [nan, nan]]]
