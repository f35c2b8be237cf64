"""The test that a kernel's author writes today: a few shapes, contiguous, in two dtypes, with a customary tolerance.

It has the maker that `check` has, and goes through the maker's choices, so the two differ only in what they do with it.
"""

import inspect
import multiprocessing
import os
import pkgutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import product
from typing import Any

import numpy as np

from benchmarks.checked.subjects import Subject

_SHAPES = ((4, 64), (16, 128), (128, 512), (7, 41), (33, 100))
_TOLERANCES = {"float32": 1e-4, "float16": 1e-2}  # both absolute and relative


def _in_torch(function: Callable[..., Any], make: Callable[..., Any], dtype: str) -> list[Any]:
    import torch

    torch.manual_seed(0)
    arguments = make(getattr(torch, dtype))
    results = [function(*arguments)]
    if leaves := [x for x in arguments if isinstance(x, torch.Tensor) and x.is_leaf and x.requires_grad]:
        results += torch.autograd.grad(results[0], leaves, torch.randn_like(results[0]))
    return [result.detach().numpy() for result in results]


def _in_jax(function: Callable[..., Any], make: Callable[..., Any], dtype: str) -> list[Any]:
    return [np.asarray(function(*make(np.dtype(dtype))))]


def _in_tf(function: Callable[..., Any], make: Callable[..., Any], dtype: str) -> list[Any]:
    import tensorflow as tf

    arguments = make(tf.as_dtype(dtype))
    with tf.GradientTape() as tape:
        tape.watch(arguments[0])
        out = function(*arguments)
    return [out.numpy(), tape.gradient(out, arguments[0], tf.cast(np.random.randn(*out.shape), dtype)).numpy()]


def _results(name: str, maker: Callable[..., Any], shape: int, dtype: str) -> list[Any]:
    parameters = inspect.signature(maker).parameters.values()
    choices = {p.name: p.default[shape % len(p.default)] for p in parameters if isinstance(p.default, tuple)}
    call = _in_jax if ".in_jax:" in name else _in_tf if ".in_tf:" in name else _in_torch
    np.random.seed(0)
    return call(pkgutil.resolve_name(name), lambda own_dtype: maker(*_SHAPES[shape], own_dtype, **choices), dtype)


def _first_failure(subject: Subject) -> str:
    maker = pkgutil.resolve_name(subject.inputs)
    for shape, (dtype, tolerance) in product(range(len(_SHAPES)), _TOLERANCES.items()):
        expected = _results(subject.reference, maker, shape, dtype)
        try:
            for got, wanted in zip(_results(subject.function, maker, shape, dtype), expected, strict=True):
                # What `torch.testing.assert_close` asks, in a form that serves all three frameworks.
                np.testing.assert_allclose(got, wanted, tolerance, tolerance, equal_nan=False, strict=True)
        except Exception as error:
            return f"{type(error).__name__} at {_SHAPES[shape]} in {dtype}"
    return ""


def usual_failure(subject: Subject) -> str:
    """How the test fails, or nothing. It runs in a process of its own, since a stray write can end one."""
    os.environ["TRITON_INTERPRET"] = "1"
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "triton", __name__])
    with ProcessPoolExecutor(1, context) as pool:
        try:
            return pool.submit(_first_failure, subject).result()
        except BrokenProcessPool:
            return "the process died"
