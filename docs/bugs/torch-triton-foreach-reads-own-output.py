import os

os.environ.update(TRITON_INTERPRET="1")

import numpy as np
import torch
import torch._inductor.graph
import torch.utils._triton
from torch._inductor.runtime import triton_helpers, triton_heuristics

torch.set_num_threads(1)
torch.utils._triton.triton_hash_with_backend = lambda: "interpreter"
triton_heuristics.CachingAutotuner.precompile = triton_helpers.set_driver_to_cpu = lambda *_, **__: None
torch._inductor.graph.GraphLowering.is_unspec_arg = lambda *_: False
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle
InterpreterBuilder.create_broadcast = lambda _, x, to: TensorHandle(np.broadcast_to(x.data, to).copy(), x.dtype.scalar)
for name in ("exp", "sin", "cos"):
    setattr(triton_helpers.libdevice, name, lambda x, name=name: getattr(triton_helpers.tl, name)(x))
triton_helpers.libdevice.isnan = lambda x: x != x
triton_helpers.libdevice.isinf = lambda x: triton_helpers.tl.abs(x) == float("inf")

def f(x, m, y, z):
    v1 = x.clone()
    v1[m] = z
    v2 = y.clone()
    torch._foreach_copy_(list(v2), list(v1.expand(2, 2, 2)))
    return v2

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
m = torch.tensor([True, True])
y = torch.tensor(np.arange(1, 9).reshape(2, 2, 2), dtype=torch.float32)
z = torch.tensor(1.0)
got = torch.compile(f, fullgraph=True, options={"cpu_backend": "triton"})(x, m, y, z)
np.testing.assert_array_equal(got.numpy(force=True), np.full((2, 2, 2), 1.0))
