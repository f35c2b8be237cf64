import torch

def f(x, i):
    v1 = torch.gather(x, 0, i)
    return v1.clone(), v1.clone()

x = torch.tensor([1.0, 2.0])
i = torch.tensor([0, 1])
v3, v2 = torch.compile(f, fullgraph=True)(x, i)
assert v2.untyped_storage().data_ptr() != v3.untyped_storage().data_ptr(), "v2 must not share memory with v3"
