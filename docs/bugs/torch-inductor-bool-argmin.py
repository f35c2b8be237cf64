import numpy as np
import torch

def f(m):
    return m.min(0).indices

m = torch.tensor([True, False])
got = torch.compile(f, fullgraph=True)(m)
np.testing.assert_array_equal(got.numpy(), 1)  # got 0
