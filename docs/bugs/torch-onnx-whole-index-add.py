import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x8, v6):
    return v6.index_add(0, torch.zeros((1,), dtype=torch.int64), x8.expand(1, 1, 2, 2))

x8 = torch.tensor([1.0, 2.0])
v6 = torch.tensor([[[[1.0, 2.0], [3.0, 4.0]]]])
got = through_onnx(f)(x8, v6)
np.testing.assert_array_equal(got.numpy(), [[[[2.0, 4.0], [4.0, 6.0]]]])  # got [[[[1., 2.], [1., 2.]]]]
