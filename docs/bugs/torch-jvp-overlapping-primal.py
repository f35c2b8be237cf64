import numpy as np
import torch

x = torch.tensor([1.0, 2.0, 3.0])
t = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
got = torch.func.jvp(lambda a: a, (x.unfold(0, 2, 1),), (t,))[1]
np.testing.assert_array_equal(got.numpy(), [[1.0, 2.0], [3.0, 4.0]])  # got [[1., 3.], [3., 4.]]
