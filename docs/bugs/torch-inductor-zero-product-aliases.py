import torch

def f(x, y, z):
    return 0 * (x @ y) + z

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
y = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
z = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
got = torch.compile(f, fullgraph=True)(x, y, z)
assert got.untyped_storage().data_ptr() != z.untyped_storage().data_ptr(), "got must not share memory with z"
