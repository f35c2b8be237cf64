import torch

x = torch.tensor(1.0)
y = torch.zeros((0,))
# raises IndexError: select(): index 0 out of range for tensor of size [0] at dimension 0
got = torch.vmap(lambda a, b: b + a, in_dims=(0, None))(y, x)
assert got.shape == (0,), got.shape
