import torch

def f(x, y):
    return x @ y.mT

x = torch.tensor([[1.0, 2.0]])
y = torch.tensor([[1, 2]], dtype=torch.int32)
try:
    got = torch.compile(f, fullgraph=True)(x, y)
except Exception:
    pass
else:
    raise AssertionError("the invalid program returned a result")
