import numpy as np
import torch

x = torch.tensor([1.0, 2.0])
y = torch.tensor([[[1.0, 2.0, 3.0]]])
# raises RuntimeError: The expanded size of the tensor (2) must match the existing size (3) at non-singleton dimension…
got = torch.vmap(lambda a, b: a, in_dims=(None, 0), out_dims=3)(y, x)
np.testing.assert_array_equal(got.numpy(), [[[[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]]]])
