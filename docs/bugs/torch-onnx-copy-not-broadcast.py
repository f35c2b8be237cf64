import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(v3, v2):
    t0 = v2.clone()
    t0[-3].copy_(v3)
    return t0

v3 = torch.tensor([[1.0]])
v2 = torch.arange(1.0, 10.0).reshape(3, 3, 1)
got = through_onnx(f)(v3, v2)
np.testing.assert_array_equal(got.numpy(), [[[1.0], [1.0], [1.0]], [[4.0], [5.0], [6.0]], [[7.0], [8.0], [9.0]]])  # got [[[1.], [2.], [3.]], [[4.], [5.], [6.]], [[7.], [8.], [9.]]]
