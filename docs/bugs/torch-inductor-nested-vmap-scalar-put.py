import numpy as np
import torch

def f(x0, i4, x9):
    def body(a1, a5, a10):
        def body2(a2, a6, a11):
            v8 = a2.clone()
            v8[a6, torch.arange(4)[:, None], torch.arange(3)] = 0.0
            return a11 @ v8
        return torch.vmap(body2, in_dims=(0, None, 0))(a1, a5, a10)
    return torch.vmap(body, in_dims=(0, 0, None))(x0, i4, x9)

x0 = torch.tensor(np.resize(np.arange(1, 98), (2, 10, 2, 4, 3)), dtype=torch.float32)
i4 = torch.tensor(np.resize([0, 1], (2, 2, 4, 3)), dtype=torch.int64)
x9 = torch.arange(1.0, 41.0).reshape(10, 4)
# raises LoweringException
got = torch.compile(f, fullgraph=True)(x0, i4, x9)
