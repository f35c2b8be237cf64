import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, i, y):
    return y.scatter_reduce(0, i, x.expand(2), "mean")

x = torch.tensor(1.0)
i = torch.tensor([0, 1])
y = torch.tensor([1.0, 2.0])
got = through_onnx(f)(x, i, y)
np.testing.assert_allclose(got.numpy(), [1.0, 1.5], rtol=0, atol=9.5e-07)  # got [1., 1.]
