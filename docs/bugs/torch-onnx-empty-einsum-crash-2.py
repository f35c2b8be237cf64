import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, y):
    return torch.einsum("a,bca->bc", y, x)

x = torch.zeros((2, 1, 0))
y = torch.zeros((0,))
# killed by SIGFPE
got = through_onnx(f)(x, y)
np.testing.assert_array_equal(got.numpy(), [[0.0], [0.0]])
