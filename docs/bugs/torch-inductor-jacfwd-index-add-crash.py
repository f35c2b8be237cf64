"""PyTorch on CPU, inductor. Exits non-zero while the bug is there."""

import sys

import numpy as np
import torch

torch.set_num_threads(1)
torch.backends.mkldnn.enabled = True


def to_tensor(array, dtype):
    return torch.tensor(array, dtype=getattr(torch, dtype), device="cpu")


def to_numpy(tensor):
    assert tensor.device.type == "cpu", "tensorparity self-check: wrong device"
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)


def dtype_of(tensor):
    return str(tensor.dtype).removeprefix("torch.")


def check(name, tensor, dtype, expected, bound=0, alternatives=()):
    """`bound` is the rounding error allowed to each element. `alternatives` are as right as `expected`."""
    got = to_numpy(tensor)
    right = dtype_of(tensor) == dtype and got.shape == expected.shape
    if right:
        close = np.zeros(got.shape, bool) | (bound == np.inf)
        for value in (expected, *alternatives):
            close |= (got == value) | ((got != got) & (value != value))
            if got.dtype.kind in "fc":
                with np.errstate(invalid="ignore"):
                    close |= abs(got - value) <= bound
        right = close.all()
    if not right:
        print(f"MISMATCH in {name}")
        print(f"expected {dtype}{list(expected.shape)}:\n{expected}")
        print(f"got {dtype_of(tensor)}{list(got.shape)}:\n{got}")
        sys.exit(1)


def program(x, i):
    assert torch.compiler.is_compiling(), "tensorparity self-check: not compiled"
    def v1_body(a, b):
        v2 = torch.zeros((2,), dtype=torch.float32).index_add(0, b, a)
        return v2
    v1 = torch.func.jacfwd(v1_body)(x.contiguous(), i)
    return [v1]


run = torch.compile(program, backend="inductor", fullgraph=True)


x = to_tensor(np.array([1.0, 2.0], "float32"), "float32")
i = to_tensor(np.array([0, 1], "int64"), "int64")
[v1] = run(x, i)
check("v1", v1, "float32", np.array([[1.0, 0.0], [0.0, 1.0]], "float64"))
print("no mismatch")
