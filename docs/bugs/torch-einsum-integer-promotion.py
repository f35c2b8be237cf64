import numpy as np
import torch

x = torch.tensor([[1, 2], [3, 4]], dtype=torch.int32)
y = torch.arange(1, 9, dtype=torch.int32).reshape(2, 2, 2)
# raises RuntimeError: expected scalar type Int but found Long
got = torch.einsum("ab,pba->a", x, y).to(torch.int32)
np.testing.assert_array_equal(got.numpy(), [26, 72])
