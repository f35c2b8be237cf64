import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x0, i1):
    return torch.take_along_dim(x0, i1, 0)

x0 = torch.zeros((0,))
i1 = torch.zeros((0,), dtype=torch.int64)
# raises Fail: [ONNXRuntimeError] : 1 : FAIL : Exception during initialization:…
got = through_onnx(f)(x0, i1)
assert got.shape == (0,), got.shape
