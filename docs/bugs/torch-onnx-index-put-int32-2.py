import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, i, j, v):
    y = x.clone()
    y[i, j] = v
    return y

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
i = torch.tensor([0], dtype=torch.int32)
j = torch.tensor([1])
v = torch.tensor([5.0])
# raises Fail: [ONNXRuntimeError] : 1 : FAIL : Type Error: Type parameter (T) of Optype (Concat) bound to different…
got = through_onnx(f)(x, i, j, v)
np.testing.assert_array_equal(got.numpy(), [[1.0, 5.0], [3.0, 4.0]])
