import numpy as np
import torch

def f(x):
    return torch.vmap(lambda a: 0j + a)(x)

x = torch.tensor([(1+0j), (2+0j)])
# raises LoweringException: TypeError: object of type 'complex' has no len()
got = torch.compile(f, fullgraph=True)(x)
np.testing.assert_array_equal(got.numpy(force=True), [(1+0j), (2+0j)])
