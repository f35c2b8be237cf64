import numpy as np
import torch

def f(x):
    v1 = torch.full((4, 4), 10, dtype=torch.int8)
    v2 = x.clone()
    v2[...] = v1
    return v2.sum(dim=(1, 0), dtype=torch.int8)

x = torch.tensor(np.arange(1, 17).reshape(4, 4), dtype=torch.int8)
got = torch.compile(f, fullgraph=True)(x)
np.testing.assert_array_equal(got.numpy(), -96)  # got -128
