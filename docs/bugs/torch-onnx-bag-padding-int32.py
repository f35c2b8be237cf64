import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch


def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args)[0]

def f(i7, v6):
    return torch.nn.functional.embedding_bag(i7, v6, mode="sum", padding_idx=0)

i7 = torch.tensor([[0, 1], [0, 1]], dtype=torch.int32)
v6 = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
# raises Fail: [ONNXRuntimeError] : 1 : FAIL : Node (n23) Op (Loop) [TypeInferenceError] Graph attribute inferencing…
got = through_onnx(f)(i7, v6)
np.testing.assert_array_equal(got.numpy(), [[3.0, 4.0], [3.0, 4.0]])
