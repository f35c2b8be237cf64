import torch

def f(x, patch):
    fresh = torch.slice_scatter(x, patch, 0, 1, 3)
    x.copy_(fresh)
    return fresh

x = torch.arange(1.0, 6.0)
patch = torch.tensor([70.0, 80.0])
got = torch.compile(f, fullgraph=True)(x, patch)
assert got.untyped_storage().data_ptr() != x.untyped_storage().data_ptr(), "got must not share memory with x"
