import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, y, z):
    def body(a, b, c):
        return torch.cat([a, b, c], 0)
    return torch.vmap(body, in_dims=(None, None, 0))(z, x, y)

x = torch.tensor([1.0, 2.0])
y = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
z = torch.zeros((0,))
# raises Fail: [ONNXRuntimeError] : 1 : FAIL : Node (node_cat) Op (Concat) [ShapeInferenceError] axis must be in…
got = through_onnx(f)(x, y, z)
np.testing.assert_array_equal(got.numpy(), [[1.0, 2.0, 1.0, 2.0], [1.0, 2.0, 3.0, 4.0]])
