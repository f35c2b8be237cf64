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

def f(x, y):
    torch._foreach_copy_([x], [y])

x = torch.tensor((1+0j), dtype=torch.complex128)
y = torch.tensor((1+0j), dtype=torch.complex128)
# raises AssertionError: <built-in function getitem> is not an OpOverload
torch.compile(f, fullgraph=True, options={"cpu_backend": "triton"})(x, y)
np.testing.assert_array_equal(x.numpy(force=True), (1+0j))
