"""JAX on CPU, jit. Exits non-zero while the bug is there."""

import os
import sys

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


def program(x):
    assert not jax.config.jax_disable_jit, "tensorparity self-check: not compiled"
    v1 = jnp.array(191, "uint8")
    v2 = x.ravel().at[v1].get(mode="clip")
    return [v2]


run = jax.jit(program)


x = to_tensor(np.array([1.0, 2.0], "float32"), "float32")
[v2] = run(x)
check("v2", v2, "float32", np.array(2.0, "float64"))
print("no mismatch")
