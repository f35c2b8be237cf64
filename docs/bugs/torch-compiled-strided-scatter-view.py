import numpy as np
import torch

def f(x, i, y):
    v1 = x.flatten().scatter_reduce(0, torch.arange(2).reshape((2,))[i].reshape(4), y.expand(2, 2).reshape(4), "sum", include_self=False).reshape((2,))
    return v1

buffer1 = torch.tensor([0, 0, 0, 0, 0, 0, -1, 0, -1, -1, 0, 0, 0, 0, -1, 0, -1, 0, 0, 0, 0, 0, -1, -1, 0, 0, -1, 0, -1, -1, 0, -1, 0, 0, 0, 0])
x = torch.tensor([0.0, 2.0])
i = buffer1.as_strided((2, 2), (1, 6))
y = torch.tensor(111.0)
# raises RuntimeError: view size is not compatible with input tensor's size and stride (at least one dimension spans a…
got = torch.compile(f, backend="aot_eager", fullgraph=True)(x, i, y)
np.testing.assert_array_equal(got.numpy(), [333.0, 111.0])
