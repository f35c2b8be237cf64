import torch

x = torch.zeros((0,))
# raises RuntimeError: cannot reshape tensor of 0 elements into shape [0, -1] because the unspecified dimension size -…
got = torch.vmap(lambda a: a.reshape(-1))(x)
assert got.shape == (0, 1), got.shape
