import numpy as np
import torch

def f(x, y, i):
    x.permute(1, 0).index_copy_(0, i, y)
    v2 = y.flatten().scatter(0, torch.arange(4).reshape((2, 2))[...].reshape(4), x.reshape(4)).reshape((2, 2))
    return v2

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
y = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
i = torch.tensor([0, 1])
# raises ValueError: Cannot view a tensor with shape torch.Size([2, 2]) and strides (1, 2) as a tensor with shape (4,)!
got = torch.compile(f, backend="aot_eager", fullgraph=True)(x, y, i)
np.testing.assert_array_equal(got.numpy(), [[1.0, 3.0], [2.0, 4.0]])
