import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(m, x):
    return x[torch.tensor([4]), :, m]

m = torch.tensor([True, True])
x = torch.arange(1.0, 21.0).reshape(5, 2, 2)
got = through_onnx(f)(m, x)
np.testing.assert_array_equal(got.numpy(), [[17.0, 19.0], [18.0, 20.0]])  # got [[1., 3.], [2., 4.]]
