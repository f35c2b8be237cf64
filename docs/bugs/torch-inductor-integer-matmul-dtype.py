import torch

def f(x, y):
    return torch.einsum("a,ac->c", x, y)

x = torch.tensor([1, 2], dtype=torch.int32)
y = torch.tensor([[1, 2], [3, 4]], dtype=torch.int32)
got = torch.compile(f, fullgraph=True)(x, y)
assert got.dtype == torch.int32, got.dtype  # got int64
