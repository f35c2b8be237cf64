import numpy as np
import torch

def f(x, y):
    x.copy_(y)

x = torch.tensor(1.0, dtype=torch.float64)
y = torch.tensor(4.0, dtype=torch.float64)
torch.compile(f, backend="aot_eager", fullgraph=True)(x, y)
np.testing.assert_array_equal(x.numpy(), 4.0)  # got 1.
