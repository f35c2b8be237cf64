import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(x, i, y):
    def body(a, b, c):
        return torch.vmap(lambda d, e: d[e], in_dims=(None, 0))(a, b)
    def body2(carry, lane):
        carry = body(carry, i, lane)
        return (carry.clone(memory_format=torch.contiguous_format), carry.clone())
    v1 = torch._higher_order_ops.scan(body2, y.clone(memory_format=torch.contiguous_format), x)[1]
    return v1

x = torch.tensor([1.0, 2.0])
i = torch.tensor([0, 1])
y = torch.tensor([1.0, 2.0])
# raises RuntimeError: Either your tensor may have escaped from inside a function being vmapped and this is a user…
got = through_onnx(f)(x, i, y)
np.testing.assert_array_equal(got.numpy(), [[1.0, 2.0], [1.0, 2.0]])
