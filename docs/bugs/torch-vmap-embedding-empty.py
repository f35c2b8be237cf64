import torch

i = torch.zeros((1, 0), dtype=torch.int64)
x = torch.zeros((1, 0, 2))
# raises RuntimeError: step must be nonzero
got = torch.vmap(lambda a, b: torch.nn.functional.embedding(b, a))(x, i)
assert got.shape == (1, 0, 2), got.shape
