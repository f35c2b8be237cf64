import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(m, x, y):
    v1 = y.clone()
    v1[m] = x
    return v1

m = torch.tensor([True, True])
x = torch.tensor(1.0)
y = torch.zeros((2, 0))
# raises InvalidArgument: [ONNXRuntimeError] : 2 : INVALID_ARGUMENT : Non-zero status code returned while running…
got = through_onnx(f)(m, x, y)
assert got.shape == (2, 0), got.shape
