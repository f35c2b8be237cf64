import numpy as np
import torch

def f(x, i):
    return x.permute(4, 2, 0, 1, 3)[:, :, i]

x = torch.tensor(np.arange(1, 17).reshape(2, 2, 2, 2, 1), dtype=torch.complex64)
i = torch.tensor([0, 1])
# raises RuntimeError: expected size 2==2, stride 2==4 at dim=1; expected size 2==2, stride 4==2 at dim=2 Error in op:…
got = torch.compile(f, fullgraph=True, options={"cpp_wrapper": True, "cpp_wrapper_build_separate": True, "aot_inductor.compile_wrapper_opt_level": "O0"})(x, i)
