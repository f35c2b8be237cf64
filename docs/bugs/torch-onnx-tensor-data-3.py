import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x):
    return x.data.reshape(2, 1, 1, -1)

x = torch.tensor([1.0, 2.0])
# raises RuntimeError: .numpy() is not supported for tensor subclasses.
got = through_onnx(f)(x)
np.testing.assert_array_equal(got.numpy(), [[[[1.0]]], [[[2.0]]]])
