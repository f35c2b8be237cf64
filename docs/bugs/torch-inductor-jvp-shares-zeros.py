import numpy as np
import torch

torch.set_num_threads(1)

def f(x, i):
    def body(a, b):
        v2 = torch.zeros((2,), dtype=torch.float32).index_add(0, b, a)
        return v2
    v1 = torch.func.jvp(lambda lane: body(lane, i), (x.contiguous(),), (x.contiguous(),))[1]
    return v1

x = torch.tensor([1.0, 2.0])
i = torch.tensor([0, 1])
got = torch.compile(f, fullgraph=True)(x, i)
np.testing.assert_array_equal(got.numpy(force=True), [1.0, 2.0])  # got [3., 3.]
