import torch

torch.set_num_threads(2)

def f():
    v1 = torch.zeros((32767, 2, 3), dtype=torch.bool)
    v2 = v1.cumsum(1, dtype=torch.float32)
    return v2

got = torch.compile(f, fullgraph=True, options={"cpp_wrapper": True, "cpp_wrapper_build_separate": True, "aot_inductor.compile_wrapper_opt_level": "O0"})()
assert got.dtype == torch.float32, got.dtype  # got int64
