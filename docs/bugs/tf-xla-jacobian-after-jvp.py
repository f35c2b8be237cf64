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


def program(x, y, z, w, x1):
    assert not tf.executing_eagerly(), "tensorparity self-check: not traced"
    def v1_body(a, b):
        v2 = tf.concat([a, b], -1)
        return v2
    v1_x = tf.identity(w)
    with tf.autodiff.ForwardAccumulator(v1_x, y) as tape:
        v1_y = v1_body(v1_x, x)
    v1 = tf.convert_to_tensor(tape.jvp(v1_y, unconnected_gradients="zero"))
    def v3_body(c, d):
        v4 = tf.reshape(tf.tensor_scatter_nd_update(tf.reshape(c, [-1]), tf.reshape(tf.reshape(tf.range(1), [1, 1])[...], [1])[:, None], tf.reshape(d, [1])), [1, 1])
        return v4
    v3_x = tf.identity(x1)
    with tf.GradientTape() as tape:
        tape.watch(v3_x)
        v3_y = v3_body(v3_x, z)
    v3 = tf.convert_to_tensor(tape.jacobian(v3_y, v3_x, unconnected_gradients="zero"))
    return [v1, v3]


run = tf.function(program, autograph=False, jit_compile=True)


x = to_tensor(np.array([[[15.0, 1.0, 20.0], [26.0, -10.0, -20.0], [51.0, 35.0, 14.0], [24.0, 19.0, 18.0], [42.0, 34.0, -16.0]], [[23.0, 54.0, 4.0], [13.0, -23.0, 39.0], [-22.0, -25.0, 56.0], [41.0, -4.0, -2.0], [58.0, 12.0, 29.0]], [[-14.0, 53.0, -13.0], [33.0, 40.0, 55.0], [49.0, -24.0, 45.0], [47.0, -12.0, -1.0], [2.0, 32.0, -8.0]], [[-9.0, 17.0, 22.0], [5.0, -6.0, -5.0], [31.0, 38.0, -15.0], [0.0, 36.0, -29.0], [50.0, -30.0, 8.0]], [[-11.0, 11.0, 16.0], [43.0, 9.0, 28.0], [-3.0, 37.0, -7.0], [-26.0, -21.0, -28.0], [6.0, 57.0, 21.0]], [[-27.0, 48.0, -17.0], [-19.0, 10.0, 46.0], [30.0, 44.0, -18.0], [7.0, 3.0, 27.0], [59.0, 52.0, 25.0]]], "float32"), "float32")
y = to_tensor(np.array([[[2.0], [9.0], [19.0], [11.0], [3.0]], [[-9.0], [-5.0], [-10.0], [15.0], [16.0]], [[-3.0], [10.0], [0.0], [7.0], [-4.0]], [[-7.0], [8.0], [-8.0], [-6.0], [6.0]], [[-1.0], [14.0], [12.0], [-2.0], [13.0]], [[18.0], [4.0], [1.0], [17.0], [5.0]]], "float32"), "float32")
z = to_tensor(np.array([[2.0]], "float64"), "float64")
w = to_tensor(np.array([[[-2.0], [10.0], [3.0], [11.0], [7.0]], [[15.0], [2.0], [0.0], [-9.0], [1.0]], [[8.0], [-5.0], [-8.0], [14.0], [13.0]], [[-6.0], [-7.0], [18.0], [9.0], [4.0]], [[6.0], [-10.0], [19.0], [-3.0], [16.0]], [[-4.0], [-1.0], [12.0], [17.0], [5.0]]], "float32"), "float32")
x1 = to_tensor(np.array([[0.0]], "float64"), "float64")
[v1, v3] = run(x, y, z, w, x1)
check("v1", v1, "float32", np.array([[[2.0, 0.0, 0.0, 0.0], [9.0, 0.0, 0.0, 0.0], [19.0, 0.0, 0.0, 0.0], [11.0, 0.0, 0.0, 0.0], [3.0, 0.0, 0.0, 0.0]], [[-9.0, 0.0, 0.0, 0.0], [-5.0, 0.0, 0.0, 0.0], [-10.0, 0.0, 0.0, 0.0], [15.0, 0.0, 0.0, 0.0], [16.0, 0.0, 0.0, 0.0]], [[-3.0, 0.0, 0.0, 0.0], [10.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0], [7.0, 0.0, 0.0, 0.0], [-4.0, 0.0, 0.0, 0.0]], [[-7.0, 0.0, 0.0, 0.0], [8.0, 0.0, 0.0, 0.0], [-8.0, 0.0, 0.0, 0.0], [-6.0, 0.0, 0.0, 0.0], [6.0, 0.0, 0.0, 0.0]], [[-1.0, 0.0, 0.0, 0.0], [14.0, 0.0, 0.0, 0.0], [12.0, 0.0, 0.0, 0.0], [-2.0, 0.0, 0.0, 0.0], [13.0, 0.0, 0.0, 0.0]], [[18.0, 0.0, 0.0, 0.0], [4.0, 0.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0], [17.0, 0.0, 0.0, 0.0], [5.0, 0.0, 0.0, 0.0]]], "float64"))
check("v3", v3, "float64", np.array([[[[0.0]]]], "float64"))
print("no mismatch")
