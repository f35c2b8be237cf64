import numpy as np
import torch

def f(x, y):
    def body(a, b):
        return torch.tensordot(a, b, dims=([1], [0]))
    v1 = torch.func.jvp(lambda lane: body(lane, x), (y.contiguous(),), (y.contiguous(),))[1]
    return v1

x = torch.tensor([1.0, 2.0])
y = torch.tensor([[1.0, 2.0]])
# killed by SIGSEGV
got = torch.compile(f, fullgraph=True)(x, y)
np.testing.assert_array_equal(got.numpy(), [5.0])
