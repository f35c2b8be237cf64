import numpy as np
import torch

def f(whole, tail):
    whole.mul_(3.0)
    return tail[1:3]

memory = torch.arange(1.0, 9.0)
whole = memory.as_strided((8,), (1,))
tail = memory.as_strided((4,), (1,), 4)
got = torch.compile(f, backend="aot_eager", fullgraph=True)(whole, tail)
np.testing.assert_array_equal(got.numpy(), [18.0, 21.0])  # got [6., 9.]
