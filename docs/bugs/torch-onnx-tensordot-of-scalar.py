import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, y):
    return torch.tensordot(x, y, dims=([], []))

x = torch.tensor(1.0)
y = torch.tensor([1.0, 2.0])
# raises IndexError: tuple index out of range
got = through_onnx(f)(x, y)
np.testing.assert_array_equal(got.numpy(), [1.0, 2.0])
