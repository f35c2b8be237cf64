import os

os.environ.update(TRITON_INTERPRET="1")

import numpy as np
import torch
import torch.utils._triton
from torch._inductor.runtime import triton_helpers, triton_heuristics

torch.set_num_threads(1)
torch.utils._triton.triton_hash_with_backend = lambda: "interpreter"
triton_heuristics.CachingAutotuner.precompile = triton_helpers.set_driver_to_cpu = lambda *_, **__: None

def f(x, y, i):
    return y.scatter(0, i, x)

x = torch.tensor([1.0, 2.0, 3.0])
y = torch.tensor([1.0])
i = torch.tensor([0, 0, 0])
got = torch.compile(f, fullgraph=True, options={"cpu_backend": "triton"})(x, y, i)
assert np.isclose(got.numpy()[0], [1.0, 2.0, 3.0], rtol=0, atol=0, equal_nan=True).any()  # any of the duplicate writes may win; got 0.0
