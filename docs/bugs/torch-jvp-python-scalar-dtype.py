import torch

x = torch.tensor(1.0)
v1 = torch.tensor(-3.0, dtype=torch.float32)
got = torch.func.jvp(lambda a: a + -1.0, (x.contiguous(),), (v1.contiguous(),))[1]
assert got.dtype == torch.float32, got.dtype  # got float64
