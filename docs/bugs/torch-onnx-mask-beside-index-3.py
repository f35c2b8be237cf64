import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, m, i):
    return x[m, i]

x = torch.tensor([[1.0]])
m = torch.tensor([True])
i = torch.tensor([0])
got = through_onnx(f)(x, m, i)
assert got.shape == (1,), got.shape  # got (0,)
