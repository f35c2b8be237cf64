import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x):
    return x.diagonal(0, 0, 1)

x = torch.tensor([[9007199254740993, 2], [3, 4]])
got = through_onnx(f)(x)
np.testing.assert_array_equal(got.numpy(), [9007199254740993, 4])  # got [9007199254740992, 4]
