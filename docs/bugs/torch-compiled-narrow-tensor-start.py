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

def f(x, i):
    return x.narrow(0, (i.clamp(-2, 1) % 2).clamp(max=0), 2)

x = torch.tensor([1.0, 2.0])
i = torch.tensor(0)
# raises InternalTorchDynamoError: PendingUnbackedSymbolNotFound: Pending unbacked symbols {u0} not in returned output…
got = torch.compile(f, fullgraph=True, options={"cpu_backend": "triton"})(x, i)
np.testing.assert_array_equal(got.numpy(), [1.0, 2.0])
