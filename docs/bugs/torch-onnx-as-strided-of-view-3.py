import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x):
    return x[..., ::2].as_strided((2, 3), (3, 2))

x = torch.arange(1.0, 10.0).reshape(3, 3)
# raises InvalidArgument: [ONNXRuntimeError] : 2 : INVALID_ARGUMENT : Non-zero status code returned while running…
got = through_onnx(f)(x)
np.testing.assert_array_equal(got.numpy(), [[1.0, 3.0, 5.0], [4.0, 6.0, 8.0]])
