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

def f(x):
    return torch.add(torch.tensor(0.0, dtype=torch.float32), x)

x = torch.tensor(1.0)
got = torch.compile(f, fullgraph=True, options={"cpu_backend": "triton"})(x)
assert got.untyped_storage().data_ptr() != x.untyped_storage().data_ptr(), "got must not share memory with x"
