import numpy as np
import torch

def f(x, i, y):
    x.view(torch.int32).index_copy_(0, i, y)

x = torch.tensor([1.0, 2.0, 3.0, 4.0])
i = torch.tensor([2, 0])
y = torch.tensor([1073741824, 1077936128], dtype=torch.int32)
torch.compile(f, fullgraph=True)(x, i, y)
np.testing.assert_array_equal(x.numpy(), [3.0, 2.0, 2.0, 4.0])  # got [1.0779361e+09, 2.0000000e+00, 1.0737418e+09, 4.0000000e+00]
