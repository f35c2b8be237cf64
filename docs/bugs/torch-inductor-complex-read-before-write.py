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


def program(x, y, z):
    assert torch.compiler.is_compiling(), "tensorparity self-check: not compiled"
    v2 = x.clone()
    v2[...] = 0j
    x[0, 1:-1] = z
    v3 = x[-8]
    v4 = v3 + y
    return [v2, v4]


run = torch.compile(program, backend="inductor", fullgraph=True)


x = to_tensor(np.array([[(1+0j), (2+0j), (3+0j), (4+0j)], [(5+0j), (6+0j), (7+0j), (8+0j)], [(9+0j), (10+0j), (11+0j), (12+0j)], [(13+0j), (14+0j), (15+0j), (16+0j)], [(17+0j), (18+0j), (19+0j), (20+0j)], [(21+0j), (22+0j), (23+0j), (24+0j)], [(25+0j), (26+0j), (27+0j), (28+0j)], [(29+0j), (30+0j), (31+0j), (32+0j)]], "complex64"), "complex64")
y = to_tensor(np.array((1+0j), "complex64"), "complex64")
z = to_tensor(np.array([(1+0j), (2+0j)], "complex64"), "complex64")
[v2, v4] = run(x, y, z)
check("v2", v2, "complex64", np.full((8, 4), 0j, "complex128"))
check("v4", v4, "complex64", np.array([(2+0j), (2+0j), (3+0j), (5+0j)], "complex128"))
check("x", x, "complex64", np.array([[(1+0j), (1+0j), (2+0j), (4+0j)], [(5+0j), (6+0j), (7+0j), (8+0j)], [(9+0j), (10+0j), (11+0j), (12+0j)], [(13+0j), (14+0j), (15+0j), (16+0j)], [(17+0j), (18+0j), (19+0j), (20+0j)], [(21+0j), (22+0j), (23+0j), (24+0j)], [(25+0j), (26+0j), (27+0j), (28+0j)], [(29+0j), (30+0j), (31+0j), (32+0j)]], "complex128"))
print("no mismatch")
