import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, i):
    v1 = torch.zeros((2, 0), dtype=torch.float32).scatter_reduce(0, i[:, None].expand_as(x), x, "amax", include_self=False)
    return v1

x = torch.zeros((2, 0))
i = torch.tensor([0, 1])
# raises InvalidArgument: [ONNXRuntimeError] : 2 : INVALID_ARGUMENT : Non-zero status code returned while running…
got = through_onnx(f)(x, i)
assert got.shape == (2, 0), got.shape
