import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, i):
    y = torch.zeros((1,), dtype=torch.float32).scatter_reduce(0, i, x, "mean", include_self=False)
    return y

x = torch.tensor([1.0, 2.0])
i = torch.tensor([0, 0])
got = through_onnx(f)(x, i)
np.testing.assert_allclose(got.numpy(), [1.5], rtol=0, atol=9.5e-07)  # got [2.]
