import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, i, y):
    return y.scatter_reduce(0, i, x, "amin", include_self=False)

x = torch.tensor([3.0, 0.0, -1.0, 1.0, float("inf")])
i = torch.arange(0, 5)
y = torch.arange(1.0, 6.0)
got = through_onnx(f)(x, i, y)
np.testing.assert_array_equal(got.numpy(), [3.0, 0.0, -1.0, 1.0, float("inf")])
