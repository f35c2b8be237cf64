import numpy as np
import torch

def f(x, y, z):
    return torch.baddbmm(z, x, y)

x = torch.zeros((2, 2, 0), dtype=torch.int32)
y = torch.zeros((2, 0, 2), dtype=torch.int32)
z = torch.arange(1, 9, dtype=torch.int32).reshape(2, 2, 2)
# raises RuntimeError: aoti_torch_cpu_baddbmm_out(buf2, arg0_1, buf0, buf1, 1L, 1L) API call failed
got = torch.compile(f, fullgraph=True, options={"cpp_wrapper": True, "cpp_wrapper_build_separate": True, "aot_inductor.compile_wrapper_opt_level": "O0"})(x, y, z)
np.testing.assert_array_equal(got.numpy(), np.arange(1, 9).reshape(2, 2, 2))
