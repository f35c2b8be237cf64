import numpy as np
import torch

def f(x, y, z):
    def body(a, b):
        return a @ b
    v1 = torch.func.jvp(lambda lane: body(lane, y), (x.contiguous(),), (z.contiguous(),))[1]
    return v1

x = torch.tensor([1.0, 2.0])
y = torch.tensor([1.0, 2.0])
z = torch.tensor([1.0, 2.0])
# killed by SIGSEGV
got = torch.compile(f, fullgraph=True)(x, y, z)
np.testing.assert_array_equal(got.numpy(), 5.0)
