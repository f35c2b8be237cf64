import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(i, x):
    return torch.nn.functional.embedding_bag(i, x, mode="sum")

i = torch.tensor([[0, 1]])
x = torch.tensor([[0.04626420800644582, 0.01361636042798795], [-1.3617403886467967, 0.13057778218752636]], dtype=torch.float64)
got = through_onnx(f)(i, x)
np.testing.assert_allclose(got.numpy(), [[-1.315476180640351, 0.1441941426155143]], rtol=0, atol=3.3e-16)  # got [[-1.31547618, 0.14419416]]
