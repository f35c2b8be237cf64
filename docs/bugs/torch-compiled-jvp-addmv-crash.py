import numpy as np
import torch

def f(x, y, z):
    v1 = torch.tensor([[1.0, 2.0], [3.0, 4.0]], dtype=torch.float32)
    def body(a, b, c):
        return torch.addmv(c, a, b, beta=0.0)
    v2 = torch.func.jvp(lambda lane: body(lane, z, y), (x.contiguous(),), (v1.contiguous(),))[1]
    return v2

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
y = torch.tensor(1.0)
z = torch.tensor([1.0, 2.0])
# killed by SIGSEGV
got = torch.compile(f, backend="aot_eager", fullgraph=True)(x, y, z)
np.testing.assert_array_equal(got.numpy(), [5.0, 11.0])
