import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(m, x):
    def body(a):
        return torch.tensor([[3.0, 1.0]], dtype=torch.float32)
    v1 = torch.cond(m, lambda carry: body(carry).clone(memory_format=torch.contiguous_format), lambda carry: carry.clone(memory_format=torch.contiguous_format), (x.clone(memory_format=torch.contiguous_format),))
    return v1

m = torch.tensor(True)
x = torch.tensor([[1.0, 2.0]])
# raises RuntimeError: Attempting to use FunctionalTensor on its own. Instead, please use it with a corresponding…
got = through_onnx(f)(m, x)
np.testing.assert_array_equal(got.numpy(), [[3.0, 1.0]])
