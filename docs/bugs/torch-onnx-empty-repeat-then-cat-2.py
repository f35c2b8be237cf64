import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x):
    return x.repeat_interleave(2, 1)

x = torch.zeros((0, 2))
# raises Fail: [ONNXRuntimeError] : 1 : FAIL : Node (node_repeat_interleave) Op (Reshape) [ShapeInferenceError]…
got = through_onnx(f)(x)
assert got.shape == (0, 4), got.shape
