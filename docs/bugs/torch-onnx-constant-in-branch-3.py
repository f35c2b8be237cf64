import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, y):
    def body(a, b):
        return torch.tensor(0.0, dtype=torch.float32)
    def body2(carry, lane):
        carry = body(carry, lane)
        return (carry.clone(memory_format=torch.contiguous_format), carry.clone())
    return torch._higher_order_ops.scan(body2, y, x)[1]

x = torch.tensor([1.0, 2.0])
y = torch.tensor(1.0)
# raises RuntimeError: Attempting to use FunctionalTensor on its own. Instead, please use it with a corresponding…
got = through_onnx(f)(x, y)
np.testing.assert_array_equal(got.numpy(), [0.0, 0.0])
