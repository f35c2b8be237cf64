import torch

i = torch.zeros((0,), dtype=torch.int64)
x = torch.zeros((0, 2))
got = torch.vmap(lambda a, b: a.index_fill(0, b.flatten(), -1.0))(x, i)
assert got.shape == (0, 2), got.shape  # got (0, 0)
