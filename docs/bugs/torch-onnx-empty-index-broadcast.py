import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, i, j, y):
    v1 = x.clone()
    v1[i, j] = y
    return v1

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
i = torch.zeros((0,), dtype=torch.int64)
j = torch.tensor([0])
y = torch.tensor(1.0)
# raises Fail: [ONNXRuntimeError] : 1 : FAIL : Node (node_Concat_12) Op (Concat) [ShapeInferenceError] Can't merge…
got = through_onnx(f)(x, i, j, y)
np.testing.assert_array_equal(got.numpy(), [[1.0, 2.0], [3.0, 4.0]])
