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


def program(x, i, y):
    assert not tf.executing_eagerly(), "tensorparity self-check: not traced"
    x = tf.reshape(tf.raw_ops.TensorScatterUpdate(tensor=tf.reshape(x, [-1]), indices=(tf.reshape(tf.gather_nd(tf.reshape(tf.range(1, 5), [2, 2]), i, bad_indices_policy="IGNORE"), [8]) - 1)[:, None], updates=tf.reshape(y, [8]), bad_indices_policy="IGNORE"), [2, 2])
    return [x]


run = tf.function(program, autograph=False, jit_compile=True)


x = to_tensor(np.array([[0.95944333, 2.885121], [-0.7850353, 2.2501655]], "float32"), "float32")
i = to_tensor(np.zeros((2, 0), "int64"), "int64")
y = to_tensor(np.array([[[0.7974148, 0.6809184], [-0.55881935, -1.8715829]], [[-0.3083143, -1.5750828], [1.5779259, 0.23168659]]], "float32"), "float32")
[x] = run(x, i, y)
check("x", x, "float32", np.array([[-0.3083142936229706, -1.575082778930664], [1.5779259204864502, 0.23168659210205078]], "float64"), alternatives=[np.array([[0.7974147796630859, 0.6809183955192566], [-0.5588193535804749, -1.8715828657150269]], "float64")])
print("no mismatch")
