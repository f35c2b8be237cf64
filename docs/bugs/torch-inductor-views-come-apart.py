import torch

def f(x):
    v1 = x.permute(1, 0)
    v2 = v1.clone()
    v2[...] = v1
    return v2.permute(1, 0), v2[:, 4:-4]

x = torch.arange(1.0, 19.0).reshape(9, 2)
v4, v3 = torch.compile(f, fullgraph=True)(x)
assert v3.untyped_storage().data_ptr() == v4.untyped_storage().data_ptr(), "v3 must share memory with v4"
