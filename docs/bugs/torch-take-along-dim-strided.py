import numpy as np
import torch

x = torch.tensor([1.0, 2.0])
i = torch.tensor([0, 1])
# raises RuntimeError: view size is not compatible with input tensor's size and stride (at least one dimension spans a…
got = torch.take_along_dim(x.expand(2, 2), i)
np.testing.assert_array_equal(got.numpy(), [1.0, 2.0])
