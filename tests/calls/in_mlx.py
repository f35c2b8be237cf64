"""Functions of MLX, for `check` and `--replace`."""

import mlx.core as mx
import numpy as np


def inputs(rows, dtype):
    return mx.random.normal((rows, 3)).astype(dtype), mx.random.randint(0, rows, (5,))


def pooled(x, index):
    return mx.sin(x[index]).sum(0)


def pooled_in_numpy(x, index):
    return np.sin(x[index]).sum(0)


def pooled_without_the_last(x, index):
    return pooled(x, index[:-1])


@mx.custom_function
def _sine(x):
    return mx.sin(x)


_sine.vjp(lambda x, cotangent, output: cotangent)


def pooled_with_a_wrong_gradient(x, index):
    return _sine(x[index]).sum(0)


def negated_when_compiled(x, index):
    try:
        mx.eval(x)
    except ValueError:
        return -pooled(x, index)
    return pooled(x, index)


def take_of_the_first(x, index, axis=None):
    return mx.take(x, mx.zeros_like(index), axis)
