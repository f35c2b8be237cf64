import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x):
    return torch.abs(x)

x = torch.tensor(1.0, dtype=torch.float16)
got = through_onnx(f)(x)
assert got.dtype == torch.float16, got.dtype  # got float32
