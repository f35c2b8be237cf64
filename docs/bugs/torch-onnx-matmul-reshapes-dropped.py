import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, y):
    return torch.tensordot(x, y, dims=([0], [2]))

x = torch.tensor([1.0, 2.0])
y = torch.arange(1.0, 9.0).reshape(2, 2, 2)
got = through_onnx(f)(x, y)
np.testing.assert_array_equal(got.numpy(), [[5.0, 11.0], [17.0, 23.0]])  # got [[11., 17.], [14., 20.]]
