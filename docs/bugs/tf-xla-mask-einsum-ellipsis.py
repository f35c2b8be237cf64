"""TensorFlow on CPU, xla. Exits non-zero while the bug is there."""

import os
import sys

os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ["TF_NUM_INTRAOP_THREADS"] = "1"

import numpy as np
import tensorflow as tf

DEVICE = "/device:CPU:0"


def to_tensor(array, dtype):
    with tf.device(DEVICE):
        return tf.identity(array.astype(tf.as_dtype(dtype).as_numpy_dtype))


def to_numpy(tensor):
    assert tensor.device.endswith(DEVICE), "tensorparity self-check: wrong device"
    return np.asarray(tensor.numpy(), np.float32 if tensor.dtype == tf.bfloat16 else None)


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


def program(x, m, y, z):
    assert not tf.executing_eagerly(), "tensorparity self-check: not traced"
    v1 = tf.boolean_mask(x, m)
    v2 = tf.einsum("...abc,...acb,...bqc->...cq", v1, z, y)
    return [v2]


run = tf.function(program, autograph=False, jit_compile=True)


x = to_tensor(np.array([[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]], [[9.0, 10.0], [11.0, 12.0]]], "float32"), "float32")
m = to_tensor(np.array([True, False, True], "bool"), "bool")
y = to_tensor(np.array([[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]]], "float32"), "float32")
z = to_tensor(np.array([[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]]], "float32"), "float32")
[v2] = run(x, m, y, z)
check("v2", v2, "float32", np.array([[406.0, 642.0], [824.0, 1200.0]], "float64"))
print("no mismatch")
