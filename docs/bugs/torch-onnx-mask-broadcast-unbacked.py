import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, m, i):
    return x[m, i]

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
m = torch.tensor([False, True])
i = torch.tensor([0, 1])
# raises PendingUnbackedSymbolNotFound: Pending unbacked symbols {u0} not in returned outputs FakeTensor(...,…
got = through_onnx(f)(x, m, i)
np.testing.assert_array_equal(got.numpy(), [3.0, 4.0])
