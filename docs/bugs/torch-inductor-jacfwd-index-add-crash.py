import numpy as np
import torch

def f(x, i):
    def body(a, b):
        return torch.zeros((2,), dtype=torch.float32).index_add(0, b, a)
    return torch.func.jacfwd(body)(x.contiguous(), i)

x = torch.tensor([1.0, 2.0])
i = torch.tensor([0, 1])
# killed by SIGSEGV
got = torch.compile(f, fullgraph=True)(x, i)
np.testing.assert_array_equal(got.numpy(), [[1.0, 0.0], [0.0, 1.0]])
