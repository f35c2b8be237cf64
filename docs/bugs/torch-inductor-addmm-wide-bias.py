import torch

def f(x, bias):
    return torch.addmm(bias, x[:, :1], x[:1])

x = torch.tensor([[1.0]])
bias = torch.full((5, 1), 1.0)
try:
    got = torch.compile(f, fullgraph=True)(x, bias)
except Exception:
    pass
else:
    raise AssertionError("the invalid program returned a result")
