import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(i, x):
    return torch.nn.functional.embedding_bag(i, x, mode="max")

i = torch.tensor([[0, 1], [0, 1]])
x = torch.tensor([[0.8646372455175932, 0.11972250815423852], [-0.7767745982853069, -0.463196448878617]], dtype=torch.float64)
got = through_onnx(f)(i, x)
np.testing.assert_array_equal(got.numpy(), [[0.8646372455175932, 0.11972250815423852], [0.8646372455175932, 0.11972250815423852]])  # got [[0.86463726, 0.11972251], [0.86463726, 0.11972251]]
