import torch

x = torch.tensor(1.0)
y = torch.zeros((0,))
z = torch.zeros((2, 0))
got = torch.addmv(x, z, y)
assert got.shape == (2,), got.shape  # got ()
