import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x):
    return x.diagonal(0, 1, 0)

x = torch.tensor([[3.0, float("inf")], [3.0, float("inf")]])
got = through_onnx(f)(x)
np.testing.assert_array_equal(got.numpy(), [3.0, float("inf")])  # got [nan, inf]
