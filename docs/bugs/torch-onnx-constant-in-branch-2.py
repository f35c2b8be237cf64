import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, y, z):
    def body(a, b, c, d):
        v3 = torch.tensor(0.0, dtype=torch.float32)
        return a.index_copy(0, d.flatten(), b.masked_fill(torch.less(b, v3), c).reshape(1))
    v2 = torch.while_loop(lambda position, carry: position < 2, lambda position, carry: (position + 1, body(carry, z, y, position).clone(memory_format=torch.contiguous_format)), (torch.tensor(0, dtype=torch.int64), x.clone(memory_format=torch.contiguous_format)))[1]
    return v2

x = torch.tensor([1.0, 2.0])
y = torch.tensor(1.0)
z = torch.tensor(1.0)
# raises RuntimeError: Attempting to use FunctionalTensor on its own. Instead, please use it with a corresponding…
got = through_onnx(f)(x, y, z)
np.testing.assert_array_equal(got.numpy(), [1.0, 1.0])
