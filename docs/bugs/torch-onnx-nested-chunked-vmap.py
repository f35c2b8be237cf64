import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(t0):
    def body(v2):
        def body2(a3):
            return a3.clone().to(torch.float32).to(torch.float64)
        return torch.vmap(body2, out_dims=2, chunk_size=2)(v2)
    return torch.vmap(body, out_dims=3, chunk_size=2)(t0)

t0 = torch.tensor([[[[5, 5]], [[9, 9]], [[-2, -2]]], [[[-3, -3]], [[11, 11]], [[-4, -4]]], [[[-6, -6]], [[2, 2]], [[3, 3]]]], dtype=torch.int32)
# raises AttributeError: 'Tensor' object has no attribute 'constant'
got = through_onnx(f)(t0)
np.testing.assert_array_equal(got.numpy(), [[[[5.0, -3.0, -6.0], [9.0, 11.0, 2.0], [-2.0, -4.0, 3.0]], [[5.0, -3.0, -6.0], [9.0, 11.0, 2.0], [-2.0, -4.0, 3.0]]]])
