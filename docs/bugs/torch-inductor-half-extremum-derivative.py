import numpy as np
import torch

def f(i, x, y, z, w):
    v1 = z * w
    def body(a, b, c):
        v3 = a.flatten().scatter_reduce(0, torch.arange(6).reshape((3, 2))[b].reshape(12), c.expand(2, 3, 2).reshape(12), "amax").reshape((3, 2))
        return v3
    v2 = torch.func.jvp(lambda lane: body(lane, i, x), (v1.contiguous(),), (y.contiguous(),))[1]
    return v2

i = torch.tensor([[1, 1, 0], [1, 0, 1]])
x = torch.tensor(1.0, dtype=torch.float16)
y = torch.tensor(np.arange(1, 7).reshape(3, 2), dtype=torch.float16)
z = torch.tensor([[-0.2051, -0.2051], [-0.1592, -0.3574], [-0.2051, -0.2051]], dtype=torch.float16)
w = torch.tensor([[-0.2051, -0.2051], [-0.1592, -0.3574], [-0.2051, -0.2051]], dtype=torch.float16)
got = torch.compile(f, fullgraph=True)(i, x, y, z, w)
np.testing.assert_allclose(got.numpy()[2, 0], 5.0, rtol=0, atol=0.026)  # got nan
