import numpy as np
import torch

torch.set_num_threads(2)

def f(x, i, v):
    return x.index_put((i.expand(4, 32),), v * 3.0, accumulate=True)

x = torch.tensor([1.0, 2.0, 3.0])
i = torch.tensor([[2], [0], [2], [1]])
v = torch.tensor(np.resize(np.arange(0, 7), (4, 32)), dtype=torch.float32)
# raises AssertionError:
got = torch.compile(f, fullgraph=True)(x, i, v)
np.testing.assert_array_equal(got.numpy(), [298.0, 290.0, 555.0])
