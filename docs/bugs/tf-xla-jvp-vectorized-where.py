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


def program(m, x, y, z):
    assert not tf.executing_eagerly(), "tensorparity self-check: not traced"
    def v1_body(a, b, c):
        def v2_body(d, e, a1):
            v3 = tf.where(e, a1, d)
            return v3
        v2 = tf.vectorized_map(lambda lane: v2_body(a, lane[0], lane[1]), (b, c,))
        return v2
    v1_x = tf.identity(z)
    with tf.autodiff.ForwardAccumulator(v1_x, y) as tape:
        v1_y = v1_body(v1_x, m, x)
    v1 = tf.convert_to_tensor(tape.jvp(v1_y, unconnected_gradients="zero"))
    return [v1]


run = tf.function(program, autograph=False, jit_compile=True)


m = to_tensor(np.array([True], "bool"), "bool")
x = to_tensor(np.array([1.0], "float32"), "float32")
y = to_tensor(np.array(1.0, "float32"), "float32")
z = to_tensor(np.array(1.0, "float32"), "float32")
[v1] = run(m, x, y, z)
check("v1", v1, "float32", np.array([0.0], "float64"))
print("no mismatch")
