import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x0, v4):
    v1 = torch.zeros((6, 1, 0), dtype=torch.float32)
    v2 = torch.einsum("ik,...kj->...ij", x0.permute(1, 0), v1)
    return torch.einsum("abc,bac->c", v2, v4)

x0 = torch.tensor([[1.0, 0.0, -1.0]])
v4 = torch.zeros((3, 6, 0))
# killed by SIGFPE
got = through_onnx(f)(x0, v4)
assert got.shape == (0,), got.shape
