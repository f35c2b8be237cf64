"""PyTorch on CPU, eager. Exits non-zero while the bug is there."""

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
    v1 = torch.tensor(2.0, dtype=torch.bfloat16)
    v2 = x.index_reduce(0, i, v1.expand(2, 1), "prod")
    return [v2]


run = program


x = to_tensor(np.array([[1.0]], "float32"), "bfloat16")
i = to_tensor(np.array([0, 0], "int64"), "int64")
[v2] = run(x, i)
check("v2", v2, "bfloat16", np.array([[4.0]], "float64"))
print("no mismatch")
