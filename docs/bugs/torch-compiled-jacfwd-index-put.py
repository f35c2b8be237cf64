import numpy as np
import torch

def f(x, y, i):
    def body(a, b, c):
        return a.index_put((b,), c, accumulate=True)
    return torch.func.jacfwd(body)(y.contiguous(), i, x)

x = torch.tensor(1.0)
y = torch.arange(1.0, 6.0)
i = torch.tensor([0, 1])
# raises TorchRuntimeError: Mismatching aten.index_put.default device between self (cpu) and values (meta)
got = torch.compile(f, backend="aot_eager", fullgraph=True)(x, y, i)
np.testing.assert_array_equal(got.numpy(), np.resize([1.0, 0.0, 0.0, 0.0, 0.0, 0.0], (5, 5)))
