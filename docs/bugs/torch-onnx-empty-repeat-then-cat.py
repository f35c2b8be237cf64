import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x):
    v1 = x.permute(1, 0)
    return torch.cat([v1[:1].repeat_interleave(6, 0), v1], 0)

x = torch.zeros((0, 2))
# raises Fail: [ONNXRuntimeError] : 1 : FAIL : Node (node_cat) Op (Concat) [ShapeInferenceError] Can't merge shape…
got = through_onnx(f)(x)
assert got.shape == (8, 0), got.shape
