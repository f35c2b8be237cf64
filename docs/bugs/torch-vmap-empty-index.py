import torch

x = torch.tensor([[1.0], [2.0]])
i = torch.zeros((0, 2), dtype=torch.int64)
# raises IndexError: shape mismatch: indexing tensors could not be broadcast together with shapes [2, 1], [0, 2]
got = torch.vmap(lambda a, b: a[b], in_dims=(0, 1))(x, i)
assert got.shape == (2, 0), got.shape
