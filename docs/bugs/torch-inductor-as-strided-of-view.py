import numpy as np
import torch

def f(x):
    return x.repeat(1, 2, 1).contiguous()[..., ::2].as_strided((15, 2), (1, 32))

x = torch.arange(1.0, 25.0).reshape(6, 2, 2)
got = torch.compile(f, fullgraph=True)(x)
np.testing.assert_array_equal(got.numpy()[0, 1], 17.0)  # got 1.3758699e-14
