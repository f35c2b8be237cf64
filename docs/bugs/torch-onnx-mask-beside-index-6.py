import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x):
    return x[torch.tensor([False, True, True], dtype=torch.bool), True]

x = torch.tensor([1.0, 2.0, 3.0])
# raises Fail: [ONNXRuntimeError] : 1 : FAIL : Node (node_Max_13) Op (Max) [ShapeInferenceError] Incompatible…
got = through_onnx(f)(x)
np.testing.assert_array_equal(got.numpy(), [2.0, 3.0])
