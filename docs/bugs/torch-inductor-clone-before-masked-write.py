import numpy as np
import torch

def f(x, m):
    x[m] = x.clone()

x = torch.tensor([1.0, 2.0])
m = torch.tensor([True, True])
# raises RuntimeError: unsupported operation: some elements of the input tensor and the written-to tensor refer to a s…
torch.compile(f, fullgraph=True)(x, m)
np.testing.assert_array_equal(x.numpy(), [1.0, 2.0])
