import numpy as np
import torch

x = torch.tensor([1.0, 2.0, 3.0, 4.0])
y = torch.tensor([[1.0], [2.0], [3.0], [4.0]])
z = torch.tensor([1.0])
w = torch.tensor(1.0)
# raises RuntimeError: unsupported operation: more than one element of the written-to tensor refers to a single memory…
v1 = torch.vmap(lambda a, b: a, in_dims=(None, 0))(z, x)
def body2(c, d, e):
    def body3(a1, a2):
        return a2
    v3 = torch.func.jvp(lambda lane: body3(lane, c), (d.contiguous(),), (e.contiguous(),))[1]
    return v3
got = torch.vmap(body2, in_dims=(None, 0, 0), chunk_size=2)(w, v1, y)
np.testing.assert_array_equal(got.numpy(), [0.0, 0.0, 0.0, 0.0])
