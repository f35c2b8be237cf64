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


def address_of(tensor):
    return tensor.untyped_storage().data_ptr()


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


def program(x):
    assert torch.compiler.is_compiling(), "tensorparity self-check: not compiled"
    v2 = 1.0 * x
    return [v2]


run = torch.compile(program, backend="inductor", fullgraph=True)


x = to_tensor(np.array(1.0, "float32"), "float32")
[v2] = run(x)
check("v2", v2, "float32", np.array(1.0, "float64"))
assert address_of(v2) != address_of(x), "MISMATCH: v2 must not share memory with x"
print("no mismatch")
