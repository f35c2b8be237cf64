import numpy as np
import torch

def f(i, rows):
    return torch.zeros((1, 4), dtype=torch.float32).expand(3, 4).index_add(0, i, rows)

i = torch.tensor([1, 2])
rows = torch.arange(1.0, 9.0).reshape(2, 4)
got = torch.compile(f, fullgraph=True)(i, rows)
np.testing.assert_array_equal(got.numpy(), [[0.0, 0.0, 0.0, 0.0], [1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]])  # got [[ 6., 8., 10., 12.], [ 6., 8., 10., 12.], [ 6., 8., 10., 12.]]
