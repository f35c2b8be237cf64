import numpy as np
import torch

def f(x, i):
    x.index_copy_(0, i, x.clone())

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
i = torch.tensor([1, 0])
torch.compile(f, fullgraph=True)(x, i)
np.testing.assert_array_equal(x.numpy(), [[3.0, 4.0], [1.0, 2.0]])  # got [[1., 2.], [1., 2.]]
