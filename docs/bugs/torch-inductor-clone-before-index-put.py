import numpy as np
import torch

torch.set_num_threads(1)

def f(x, i):
    v1 = x.clone()
    x.index_copy_(0, i, v1)

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
i = torch.tensor([1, 0])
torch.compile(f, fullgraph=True)(x, i)
np.testing.assert_array_equal(x.numpy(force=True), [[3.0, 4.0], [1.0, 2.0]])  # got [[1., 2.], [1., 2.]]
