import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(i, x):
    v2 = x.clone()
    v2[...] = 0.5
    return v2[i[..., 0], i[..., 1]]

i = torch.tensor([0, 0])
x = torch.tensor([[1.0]])
# raises PendingUnbackedSymbolNotFound: Pending unbacked symbols {u9, u8} not in returned outputs [FakeTensor(...,…
got = through_onnx(f)(i, x)
np.testing.assert_array_equal(got.numpy(), 0.5)
