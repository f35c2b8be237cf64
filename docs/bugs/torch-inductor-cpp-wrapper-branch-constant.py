import numpy as np
import torch

def f(x, m, y):
    def body(a, b):
        v2 = torch.tensor([[1], [1]], dtype=torch.int32)
        v3 = a.clone()
        v3[v2] = b
        return v3
    v1 = torch.cond(m, lambda carry: body(carry, y).clone(memory_format=torch.contiguous_format), lambda carry: carry.clone(memory_format=torch.contiguous_format), (x.clone(memory_format=torch.contiguous_format),))
    return v1

x = torch.tensor([1, 2], dtype=torch.int32)
m = torch.tensor(True)
y = torch.tensor(1, dtype=torch.int32)
# raises CppCompileError: ‘true_graph_0__tensor_constant0’ was not declared in this scope
got = torch.compile(f, fullgraph=True, options={"cpp_wrapper": True, "cpp_wrapper_build_separate": True, "aot_inductor.compile_wrapper_opt_level": "O0"})(x, m, y)
np.testing.assert_array_equal(got.numpy()[np.array([True, False])], [1])
