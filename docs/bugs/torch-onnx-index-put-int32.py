import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, y, i):
    return x.index_put((i,), y)

x = torch.tensor([1.0, 2.0])
y = torch.tensor(1.0)
i = torch.tensor([0, 1], dtype=torch.int32)
# raises InvalidGraph: [ONNXRuntimeError] : 10 : INVALID_GRAPH : This is an invalid model. Type Error: Type…
got = through_onnx(f)(x, y, i)
np.testing.assert_array_equal(got.numpy(), [1.0, 1.0])
