import numpy as np
import torch

x = torch.arange(1.0, 13.0).reshape(2, 1, 2, 3)
i = torch.tensor([0])
y = torch.tensor(1.0)
# raises RuntimeError: shape mismatch: value tensor of shape [2, 1, 1] cannot be broadcast to indexing result of shape…
def body(a, b, c):
    v2 = torch.tensor(2, dtype=torch.int32)
    v3 = b.clone()
    v3[c, :, v2[None]] = a
    return v3
got = torch.vmap(body, in_dims=(None, 0, None))(y, x, i)
np.testing.assert_array_equal(got.numpy(), [[[[1.0, 2.0, 1.0], [4.0, 5.0, 1.0]]], [[[7.0, 8.0, 1.0], [10.0, 11.0, 1.0]]]])
