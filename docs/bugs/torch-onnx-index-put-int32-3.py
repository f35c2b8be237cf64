import numpy as np
import torch

def f(x, y):
    x.unfold(0, 2, 2)[...] = y

x = torch.tensor([1.0, 2.0, 3.0])
y = torch.tensor(1.0)
torch.compile(f, backend="aot_eager", fullgraph=True)(x, y)
np.testing.assert_array_equal(x.numpy(), [1.0, 1.0, 3.0])  # got [1., 1., 0.]
