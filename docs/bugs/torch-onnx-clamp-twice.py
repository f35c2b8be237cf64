import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)

def f(x, z, i):
    y = torch.index_select(x, 0, i.clamp(-2, 1) % 2)
    return y, torch.index_select(z, 0, i.clamp(-2, 1) % 2)

x = torch.tensor([1.0, 2.0])
z = torch.tensor([1.0, 2.0])
i = torch.tensor([0, 1], dtype=torch.int32)
# raises InvalidArgument: [ONNXRuntimeError] : 2 : INVALID_ARGUMENT : Invalid model. Node input 'args_2_min_1' is not…
y, w = through_onnx(f)(x, z, i)
np.testing.assert_array_equal(y.numpy(), [1.0, 2.0])
