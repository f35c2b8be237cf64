import numpy as np
import torch

def f(x, y):
    def body(a, b):
        return torch.vmap(lambda c, d: torch.cat([d, c], 0))(a, b)
    return torch.vmap(body, in_dims=(None, 0))(x, y)

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
y = torch.arange(1.0, 9.0).reshape(2, 2, 2)
# raises TorchRuntimeError: Cannot call sizes() on tensor with symbolic sizes/strides Exception raised from throw_cann…
got = torch.compile(f, backend="aot_eager", fullgraph=True, dynamic=True)(x, y)
np.testing.assert_array_equal(got.numpy(), [[[1.0, 2.0, 1.0, 2.0], [3.0, 4.0, 3.0, 4.0]], [[5.0, 6.0, 1.0, 2.0], [7.0, 8.0, 3.0, 4.0]]])
