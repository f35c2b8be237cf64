import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x):
    def body(a):
        return torch.vmap(lambda b: b.sum(dim=(0,)))(a.expand(0, 2, 0, 2))
    return torch.vmap(body)(x)

x = torch.zeros((2, 2, 0, 2))
got = through_onnx(f)(x)
assert got.shape == (2, 0, 0, 2), got.shape  # got (2, 1, 0, 2)
