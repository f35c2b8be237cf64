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

def f(i, x, y):
    return y.scatter_add(0, i, x.expand(2))

i = torch.tensor([0, 1])
x = torch.tensor(1, dtype=torch.int8)
y = torch.tensor([1, 2], dtype=torch.int8)
# raises ValueError: atomic_add does not support int8
got = torch.compile(f, fullgraph=True, options={"cpu_backend": "triton"})(i, x, y)
np.testing.assert_array_equal(got.numpy(), [2, 3])
