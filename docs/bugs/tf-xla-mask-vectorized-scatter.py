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


def program(x, i, y, m):
    assert not tf.executing_eagerly(), "tensorparity self-check: not traced"
    v1 = tf.boolean_mask(x, m)
    def v2_body(a, b, c):
        v3 = tf.reshape(tf.tensor_scatter_nd_update(tf.reshape(a, [-1]), tf.reshape(tf.gather_nd(tf.range(2), tf.expand_dims(b, -1)), [1])[:, None], tf.reshape(c, [1])), [2])
        return v3
    v2 = tf.vectorized_map(lambda lane: v2_body(lane[0], i, y), (v1,))
    return [v2]


run = tf.function(program, autograph=False, jit_compile=True)


x = to_tensor(np.array([[1.0, 2.0]], "float32"), "float32")
i = to_tensor(np.array(0, "int64"), "int64")
y = to_tensor(np.array(1.0, "float32"), "float32")
m = to_tensor(np.array([True], "bool"), "bool")
[v2] = run(x, i, y, m)
check("v2", v2, "float32", np.array([[1.0, 2.0]], "float64"))
print("no mismatch")
