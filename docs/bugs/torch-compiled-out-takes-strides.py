import numpy as np
import torch

def f(x, y):
    v1 = y.permute(2, 1, 0)
    v2 = torch.empty((4, 2, 2), dtype=torch.float32)
    torch.add(v1, x, out=v2)
    return torch.vmap(lambda a: a.reshape(8), in_dims=(2,))(v2)

x = torch.tensor(1.0)
y = torch.arange(1.0, 17.0).reshape(2, 2, 4)
# raises ValueError: Cannot view a tensor with shape torch.Size([2, 4, 2]) and strides (8, 1, 4) as a tensor with shap…
got = torch.compile(f, backend="aot_eager", fullgraph=True)(x, y)
np.testing.assert_array_equal(got.numpy(), [[2.0, 6.0, 3.0, 7.0, 4.0, 8.0, 5.0, 9.0], [10.0, 14.0, 11.0, 15.0, 12.0, 16.0, 13.0, 17.0]])
