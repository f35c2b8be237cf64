import numpy as np
import torch

torch.set_num_threads(1)

def f(x, i, j):
    v1 = x.repeat_interleave(2, 0)
    v2 = v1[i:j].sum(dim=(0,))
    return v2

x = torch.tensor([1.0, 2.0])
i = torch.tensor(0, dtype=torch.int32)
j = torch.tensor(0, dtype=torch.int32)
# raises LoweringException: NotImplementedError: View
got = torch.compile(f, fullgraph=True)(x, i, j)
np.testing.assert_array_equal(got.numpy(force=True), 0.0)
