import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(m, x, y, i):
    v1 = y.flatten().scatter_reduce(0, torch.arange(8).reshape((2, 2, 2))[m, :, i[None]].reshape(2), x.expand(1, 2).reshape(2), "sum").reshape((2, 2, 2))
    return v1

m = torch.tensor([False, True])
x = torch.tensor(1.0)
y = torch.arange(1.0, 9.0).reshape(2, 2, 2)
i = torch.tensor(1)
got = through_onnx(f)(m, x, y, i)
np.testing.assert_array_equal(got.numpy(), [[[1.0, 2.0], [3.0, 4.0]], [[5.0, 7.0], [7.0, 9.0]]])  # got [[[1., 2.], [3., 4.]], [[6., 6.], [8., 8.]]]
