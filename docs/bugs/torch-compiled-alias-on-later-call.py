import numpy as np
import torch

def f(a, b):
    a.add_(10.0)
    return b * 3.0

compiled2 = torch.compile(f, backend="aot_eager", fullgraph=True)

a = torch.tensor([1.0, 2.0, 3.0])
b = torch.tensor([4.0, 5.0, 6.0])
got = compiled2(a, b)

memory = torch.tensor([1.0, 2.0, 3.0, 4.0])
a = memory.as_strided((3,), (1,))
b = memory.as_strided((3,), (1,), 1)
got = compiled2(a, b)
np.testing.assert_array_equal(got.numpy(), [36.0, 39.0, 12.0])  # got [ 6., 9., 12.]
