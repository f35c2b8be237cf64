import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, y):
    v1 = torch.empty((2, 2), dtype=torch.float32)
    torch.matmul(y, x, out=v1)
    return v1

x = torch.arange(1.0, 9.0).reshape(2, 2, 2)
y = torch.tensor([1.0, 2.0])
got = through_onnx(f)(x, y)
np.testing.assert_array_equal(got.numpy(), [[7.0, 10.0], [19.0, 22.0]])  # got [[ 5., 11.], [17., 23.]]
