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


def program(x, y, z, w):
    def v1_body(a, b):
        return a
    v1 = torch.vmap(v1_body, in_dims=(None, 0))(z, x)
    def v2_body(c, d, e):
        def v3_body(a1, a2):
            return a2
        v3 = torch.func.jvp(lambda lane: v3_body(lane, c), (d.contiguous(),), (e.contiguous(),))[1]
        return v3
    v2 = torch.vmap(v2_body, in_dims=(None, 0, 0), chunk_size=2)(w, v1, y)
    return [v2]


run = program


x = to_tensor(np.array([1.0, 2.0, 3.0, 4.0], "float32"), "float32")
y = to_tensor(np.array([[1.0], [2.0], [3.0], [4.0]], "float32"), "float32")
z = to_tensor(np.array([1.0], "float32"), "float32")
w = to_tensor(np.array(1.0, "float32"), "float32")
[v2] = run(x, y, z, w)
check("v2", v2, "float32", np.array([0.0, 0.0, 0.0, 0.0], "float64"))
print("no mismatch")
