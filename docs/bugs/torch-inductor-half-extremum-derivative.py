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


def program(i, x, y, z, w):
    assert torch.compiler.is_compiling(), "tensorparity self-check: not compiled"
    v1 = z * w
    def v2_body(a, b, c):
        v3 = a.flatten().scatter_reduce(0, torch.arange(6).reshape((3, 2))[b].reshape(12), c.expand(2, 3, 2).reshape(12), "amax").reshape((3, 2))
        return v3
    v2 = torch.func.jvp(lambda lane: v2_body(lane, i, x), (v1.contiguous(),), (y.contiguous(),))[1]
    return [v2]


run = torch.compile(program, backend="inductor", fullgraph=True)


i = to_tensor(np.array([[1, 1, 0], [1, 0, 1]], "int64"), "int64")
x = to_tensor(np.array(1.0, "float16"), "float16")
y = to_tensor(np.array([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], "float16"), "float16")
z = to_tensor(np.array([[-0.2051, -0.2051], [-0.1592, -0.3574], [-0.2051, -0.2051]], "float16"), "float16")
w = to_tensor(np.array([[-0.2051, -0.2051], [-0.1592, -0.3574], [-0.2051, -0.2051]], "float16"), "float16")
[v2] = run(i, x, y, z, w)
check("v2", v2, "float16", np.array([[0.0, 0.0], [0.0, 0.0], [5.0, 6.0]], "float64"), bound=np.array([[float("inf"), float("inf")], [float("inf"), float("inf")], [0.026, 0.031]], "float64"))
print("no mismatch")
