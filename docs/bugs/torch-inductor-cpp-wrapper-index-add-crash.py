import numpy as np
import torch

def f(i, x, y):
    v1 = y.permute(0, 1)
    v1.index_add_(0, (i.clamp(-2, 1) % 2).clamp(max=0) + torch.arange(2), x.expand(2, 2))

i = torch.tensor(0)
x = torch.tensor(1)
y = torch.tensor([[1, 2], [3, 4]])
# killed by SIGSEGV
torch.compile(f, fullgraph=True, options={"cpp_wrapper": True, "cpp_wrapper_build_separate": True, "aot_inductor.compile_wrapper_opt_level": "O0"})(i, x, y)
np.testing.assert_array_equal(y.numpy(), [[2, 3], [4, 5]])
