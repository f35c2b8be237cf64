import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)

def f(x, i, j):
    v1 = x[j[..., 0], j[..., 1]]
    return v1, torch.vmap(lambda a, b: a[b], in_dims=(0, None), out_dims=1)(x, i)

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
i = torch.tensor([0, 1])
j = torch.tensor([0, 1])
# raises RuntimeError: We found a fake tensor in the exported program constant's list. This typically means our…
v1, v2 = through_onnx(f)(x, i, j)
np.testing.assert_array_equal(v1.numpy(), 2.0)
