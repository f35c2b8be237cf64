import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, y):
    return torch.einsum("...a,...->...a", x, y)

x = torch.tensor([[1.0], [2.0]])
y = torch.tensor(1.0)
# raises Fail: [ONNXRuntimeError] : 1 : FAIL : Node (node_einsum) Op (Einsum) [ShapeInferenceError] Ellipsis for input…
got = through_onnx(f)(x, y)
np.testing.assert_array_equal(got.numpy(), [[1.0], [2.0]])
