import numpy as np
import torch

def f(x, y):
    x.unfold(0, 1, 2)[...] = y

x = torch.tensor([1.0, 2.0, 3.0])
y = torch.tensor([[4.0], [5.0]])
torch.compile(f, backend="aot_eager", fullgraph=True)(x, y)
np.testing.assert_array_equal(x.numpy(), [4.0, 2.0, 5.0])  # got [4., 0., 5.]
