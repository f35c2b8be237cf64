import torch

def f(x, m, y):
    x[m] = 0.25
    v2 = y.clone()
    v2[...] = x
    return v2

x = torch.tensor([1.0, 2.0])
m = torch.tensor([True, False])
y = torch.tensor([1.0, 2.0])
got = torch.compile(f, fullgraph=True)(x, m, y)
assert got.untyped_storage().data_ptr() != x.untyped_storage().data_ptr(), "got must not share memory with x"
