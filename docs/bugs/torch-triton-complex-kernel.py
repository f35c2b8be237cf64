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
    v1 = torch.tensor([2 + 0j, 4 + 0j], dtype=torch.complex128)
    v2 = x.clone()
    v2[:, -6] = v1
    return v2

x = torch.tensor(np.arange(1, 13).reshape(2, 6), dtype=torch.complex128)
# raises KeyError: 'complex128'
got = torch.compile(f, fullgraph=True, options={"cpu_backend": "triton"})(x)
np.testing.assert_array_equal(got.numpy(force=True), [[(2+0j), (2+0j), (3+0j), (4+0j), (5+0j), (6+0j)], [(4+0j), (8+0j), (9+0j), (10+0j), (11+0j), (12+0j)]])
