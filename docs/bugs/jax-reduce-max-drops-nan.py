"""JAX on CPU, jit. Exits non-zero while the bug is there."""

import base64
import os
import sys
import zlib

os.environ["JAX_PLATFORMS"] = "cpu"

import numpy as np
import jax
import jax.numpy as jnp
from jax import lax

jax.config.update("jax_enable_x64", True)


def to_tensor(array, dtype):
    return jax.device_put(array.astype(jnp.dtype(dtype)))


def to_numpy(tensor):
    assert {device.platform for device in tensor.devices()} == {"cpu"}, "tensorparity self-check: wrong device"
    return np.asarray(tensor, np.float32 if tensor.dtype == jnp.bfloat16 else None)


def dtype_of(tensor):
    return tensor.dtype.name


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


def unpack(text, dtype, shape):
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype).reshape(shape).copy()


def program(x, i):
    assert not jax.config.jax_disable_jit, "tensorparity self-check: not compiled"
    v1 = jax.ops.segment_max(x, i, 22, bucket_size=2)
    return [v1]


run = jax.jit(program)


x = to_tensor(np.array([[[-3.0, -2.0, -3.0], [-2.0, -2.0, 1.0], [-1.0, 1.0, -2.0], [4.0, float("nan"), 1.0], [0.0, -3.0, -3.0], [-1.0, -2.0, 0.0], [2.0, 0.0, 4.0], [2.0, -3.0, 4.0], [1.0, 3.0, 3.0], [1.0, 1.0, 2.0], [-1.0, 0.0, -3.0], [1.0, 1.0, -1.0], [-3.0, 2.0, 3.0], [0.0, 4.0, 4.0], [2.0, 1.0, -2.0], [float("nan"), -2.0, 4.0]], [[-3.0, -1.0, -1.0], [-1.0, -2.0, 3.0], [-3.0, 3.0, 2.0], [0.0, -3.0, 1.0], [0.0, -3.0, 1.0], [1.0, 1.0, -2.0], [3.0, 1.0, 3.0], [-2.0, -1.0, 1.0], [1.0, 3.0, 3.0], [-1.0, 0.0, 4.0], [-2.0, -1.0, -3.0], [0.0, 3.0, 2.0], [-3.0, 1.0, 3.0], [-2.0, 0.0, -3.0], [0.0, 1.0, -3.0], [4.0, 0.0, -1.0]], [[-1.0, 2.0, -2.0], [3.0, 3.0, 2.0], [2.0, 1.0, 3.0], [1.0, 0.0, 0.0], [-1.0, 0.0, 3.0], [1.0, 4.0, 0.0], [2.0, -3.0, 0.0], [2.0, 4.0, 2.0], [4.0, 0.0, 1.0], [2.0, 3.0, -3.0], [1.0, 1.0, 4.0], [-3.0, 1.0, 0.0], [4.0, 0.0, 3.0], [0.0, 3.0, 4.0], [4.0, 3.0, -1.0], [3.0, -3.0, -1.0]], [[-2.0, 2.0, 3.0], [4.0, -2.0, 1.0], [-2.0, 0.0, -2.0], [1.0, 3.0, 1.0], [-2.0, 1.0, -1.0], [-1.0, 4.0, 4.0], [1.0, 2.0, -1.0], [4.0, -3.0, 1.0], [1.0, 1.0, 2.0], [-2.0, -1.0, -2.0], [3.0, 2.0, -1.0], [2.0, -2.0, -1.0], [-3.0, -2.0, -3.0], [-1.0, 2.0, -3.0], [0.0, 4.0, 4.0], [1.0, -2.0, -2.0]], [[4.0, -3.0, 4.0], [1.0, 1.0, -2.0], [4.0, 1.0, 3.0], [4.0, -2.0, -3.0], [2.0, 4.0, -1.0], [-3.0, 2.0, 3.0], [4.0, 0.0, 3.0], [2.0, 0.0, float("nan")], [3.0, 4.0, -1.0], [-1.0, -1.0, 2.0], [-2.0, 0.0, -1.0], [0.0, 1.0, 3.0], [-2.0, -2.0, 1.0], [2.0, 1.0, 2.0], [-2.0, 0.0, -2.0], [-3.0, -1.0, -2.0]], [[-3.0, 1.0, 4.0], [4.0, 4.0, 2.0], [-3.0, -2.0, 2.0], [-1.0, 0.0, -1.0], [2.0, 4.0, -1.0], [1.0, 4.0, -3.0], [-3.0, -3.0, -2.0], [2.0, -1.0, -2.0], [0.0, -3.0, 0.0], [0.0, 2.0, -1.0], [-3.0, 4.0, 0.0], [-3.0, 2.0, -3.0], [4.0, -1.0, 2.0], [2.0, 0.0, 3.0], [-1.0, 1.0, 1.0], [3.0, 1.0, 3.0]], [[0.0, -2.0, 0.0], [1.0, 2.0, 1.0], [-3.0, 3.0, 0.0], [-3.0, 4.0, 1.0], [0.0, -2.0, 3.0], [4.0, 1.0, 0.0], [0.0, 4.0, 0.0], [-1.0, 0.0, -1.0], [-3.0, -1.0, -3.0], [0.0, 0.0, -1.0], [0.0, 3.0, 4.0], [-3.0, 2.0, 0.0], [-3.0, 0.0, 3.0], [1.0, 4.0, 0.0], [-3.0, 3.0, 4.0], [-1.0, -3.0, 4.0]]], "float32"), "float32")
i = to_tensor(np.array([0, 1, 2, 3, 4, 5, 6], "int64"), "int64")
[v1] = run(x, i)
check("v1", v1, "float32", unpack("eNrtVjGSAzEIo6T0j5af3dPWT7ryysxNgmcsW2aLlFLjsdfBIEDE7B/e7Y3Pivtcf6/Pes/7/N7ivf79wHeb7eaadsY7iZi3aTfPHd7Ldzzmdfh7zb8f74JfeD/vDT7APvqHfiI/yQvyhXzgOvIC9z32fGE8ZZzX/h3k1fo+/5T/m+SxE35tHxf6jf5gfIlxH/ge35HnIHwjz4Qf5BvfwfjyPvqFceM51tkS17WvV5b/Fue6QftO9tgHWAceRf/H3h7qz6IXvcgH06977zfTixYP+4jUuZG+ZfW39AfTT1IvNK5+1qEWZ31guov5Qt1s8UxXab3BeeqpE/tVf7P+pDrTSX1cZ/tWzD2spxbnubLMZ6K3GPfCD+l/7w/fKfQXdQvz3sjconP+3uvwoqvFfFrya6QuSJ6X+Wvn/lnqIIp7dp5XuPdinlZzCPPP/k88nV/ez33J8i8IgiAIgiAIgiAIgiAIgiAI38ELk3/hTA==", "float64", (22, 16, 3)), bound=unpack("eNrtxTENAAAIA7A5xzISZoJwtU8TAAD4tmPbtm3btm3b9uUFb2sIbQ==", "float64", (22, 16, 3)))
print("no mismatch")
