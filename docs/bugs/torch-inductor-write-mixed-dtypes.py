import torch

def f(x, y):
    return x.index_put((torch.zeros_like(x, dtype=torch.int64)[:, 0],), y)

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
y = torch.tensor([[1, 2], [3, 4]], dtype=torch.int32)
try:
    got = torch.compile(f, fullgraph=True)(x, y)
except Exception:
    pass
else:
    raise AssertionError("the invalid program returned a result")
