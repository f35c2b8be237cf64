import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(edges, x):
    return torch.bucketize(x, edges)

edges = torch.tensor([1.0, 2.0])
x = torch.tensor(1.5)
# raises GuardOnDataDependentSymNode: Could not extract specialized integer from data-dependent expression u0…
got = through_onnx(f)(edges, x)
np.testing.assert_array_equal(got.numpy(), 1)
