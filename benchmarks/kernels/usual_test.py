"""The test that a kernel usually gets: a few shapes, normal random numbers, and torch's `assert_close`."""

import functools
import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.kernels import BUGGY, Kernel

_SIZES = ((4, 5, 6), (64, 64, 64), (128, 256, 96), (100, 70, 50))
_MODULES = {"torch": "torch", "jnp": "jax.numpy", "jax": "jax", "tf": "tensorflow"}


def _arguments(function: str, m: int, k: int, n: int, dtype: str) -> list[Any]:
    rng = np.random.default_rng(0)

    def randn(*shape: int) -> Any:
        return rng.standard_normal(shape).astype(dtype)

    by_name = {
        "matmul": [randn(m, k), randn(k, n)],
        "bmm": [randn(3, m, k), randn(3, k, n)],
        "index_add": [randn(m, k), 0, rng.integers(m, size=n), randn(n, k)],
        "gather": [randn(m, k), 1, rng.integers(k, size=(m, n))],
        "index_select": [randn(m, k), 0, rng.integers(m, size=n)],
        "scatter_reduce": [randn(m, k), 1, rng.integers(k, size=(m, n)), randn(m, n), "amax"],
        "take": [randn(m, k), rng.integers(m, size=n), 0],
        "segment_sum": [randn(n, k), rng.integers(m, size=n), m],
    }
    return by_name[function.rpartition(".")[2].removeprefix("unsorted_")]


def _named(module: str, path: str) -> Any:
    return functools.reduce(getattr, path.split("."), importlib.import_module(module))


def _pairs(kernel: Kernel) -> Iterator[tuple[Any, Any]]:
    root, _, path = kernel.function.partition(".")
    to_tensor = _named(
        *{"torch": ("torch", "tensor"), "tf": ("tensorflow", "constant")}.get(root, ("jax.numpy", "array"))
    )
    theirs, own = _named(_MODULES[root], path), _named(kernel.module, f"{kernel.name}.{kernel.bug}".rstrip("."))
    for sizes in _SIZES:
        for dtype in ("float32", "float16") if "mm" in path or "matmul" in path else ("float32",):
            given = _arguments(kernel.function, *sizes, dtype)
            args = [to_tensor(each) if isinstance(each, np.ndarray) else each for each in given]
            yield np.array(theirs(*args)), np.array(own(*args))


def fails(kernel: Kernel, **tolerances: float) -> bool:
    assert_close = _named("torch", "testing.assert_close")
    try:
        for expected, got in _pairs(kernel):
            assert_close(got, expected, **tolerances)
    except (AssertionError, RuntimeError):
        return True
    return False


def main() -> None:
    """Where the default tolerances refuse the correct kernel, they are loosened, as its author would."""
    for kernel in BUGGY:
        loose = {"rtol": 1e-2, "atol": 1e-2} if fails(kernel._replace(bug="")) else {}
        outcome = "found" if fails(kernel, **loose) else "missed"
        print(f"{kernel.function:30}{kernel.bug:24}{outcome}{' (with tolerances of 1e-2)' if loose else ''}")


if __name__ == "__main__":
    main()
