import numpy as np
import torch

def f(x):
    v1 = torch.zeros((1, 1, 0, 1), dtype=torch.complex64)
    v2 = x.clone()
    v2[:, :, :-1] += v1
    return v2

x = torch.tensor([[[[(1+0j), (2+0j)]]], [[[(3+0j), (4+0j)]]]])
# raises LoweringException: RuntimeError: self.stride(-1) must be 1 to view Float as ComplexFloat (different element s…
got = torch.compile(f, fullgraph=True)(x)
np.testing.assert_array_equal(got.numpy(force=True), [[[[(1+0j), (2+0j)]]], [[[(3+0j), (4+0j)]]]])
