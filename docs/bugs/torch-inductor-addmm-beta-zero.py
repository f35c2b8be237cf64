import numpy as np
import torch

def f(bias, a, b):
    return torch.addmm(bias, a, b, beta=0.0)

bias = torch.tensor([float("inf"), float("nan")])
a = torch.tensor([[2.0, -1.0, 4.0]])
b = torch.arange(1.0, 7.0).reshape(3, 2)
got = torch.compile(f, fullgraph=True)(bias, a, b)
np.testing.assert_array_equal(got.numpy(), [[19.0, 24.0]])  # got [[nan, nan]]
