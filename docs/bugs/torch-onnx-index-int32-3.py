import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(i, x):
    return x[i].sum(dim=(1,))

i = torch.tensor([[0], [1]], dtype=torch.int32)
x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
# raises InvalidGraph: [ONNXRuntimeError] : 10 : INVALID_GRAPH : This is an invalid model. Type Error: Type…
got = through_onnx(f)(i, x)
np.testing.assert_array_equal(got.numpy(), [[1.0, 2.0], [3.0, 4.0]])
