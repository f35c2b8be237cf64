import numpy as np
import torch

def f(x):
    x[1:] = x[:-1].clone()

x = torch.arange(1.0, 41.0)
torch.compile(f, fullgraph=True)(x)
np.testing.assert_array_equal(x.numpy()[9], 9.0)  # got 8.
