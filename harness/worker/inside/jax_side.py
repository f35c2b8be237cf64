"""JAX's side of a check."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .noise import Noise, widened
from .shake_jax import evaluate
from .side import Given, How, Tensors, Values, incoming, seed_of
from .traced import Traced

_KEY = "key"  # the dtype under which a random key travels


@contextlib.contextmanager
def _with_64_bits(on: bool) -> Iterator[None]:
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", on)
    try:
        yield
    finally:
        jax.config.update("jax_enable_x64", before)


def _is_key(tensor: Any) -> bool:
    return bool(jax.dtypes.issubdtype(tensor.dtype, jax.dtypes.prng_key))


class Jax(Traced):
    def __init__(self) -> None:
        super().__init__()
        self._has_64_bits = bool(jax.config.jax_enable_x64)  # as the user's modules left it

    def is_tensor(self, leaf: Any) -> bool:
        return isinstance(leaf, jax.Array)

    def dtype_named(self, name: str) -> Any:
        return jnp.dtype(name)

    def dtype_of(self, tensor: Any) -> str:
        return _KEY if _is_key(tensor) else str(tensor.dtype.name)

    def to_numpy(self, tensor: Any) -> Any:
        return super().to_numpy(jax.random.key_data(tensor) if _is_key(tensor) else tensor)

    def to_tensor(self, held: dict[str, Any]) -> Any:
        if held["dtype"] == _KEY:
            return jax.random.wrap_key_data(held["values"])
        return jax.device_put(held["values"].astype(jnp.dtype(held["dtype"])))

    def settings(self, dtype: str) -> Any:
        return _with_64_bits(self._has_64_bits or dtype == "float64")

    def differentiated(self, forward: Callable[[Tensors], Tensors], sources: Tensors, how: How) -> Values:
        def both(sources: Tensors) -> tuple[Tensors, Tensors]:
            results = forward(sources)
            return self.derived(results, how), results

        derived, pull, results = jax.vjp(both, sources, has_aux=True)
        ones = how.gradient == "broadcast"
        weights = {path: incoming(x.shape, seed_of(path), ones).astype(x.dtype) for path, x in derived.items()}
        self.stage = "backward"
        return {"result": results, "gradient": pull(weights)[0], "derived": dict.fromkeys(derived)}

    def shaker(self, function: Any, given: Given, how: How) -> Callable[[Noise], Values]:
        tensors = list(map(self.to_tensor, given["tensors"].values()))
        closed, shapes = jax.make_jaxpr(self.program(function, given, how), return_shape=True)(*tensors)
        wide = [widened(x, self.dtype_of(x)) for x in tensors]

        def shaken(noise: Noise) -> Values:
            with _with_64_bits(True):
                results = [self.to_numpy(each.array) for each in evaluate(closed, wide, noise)]
            values: Values = jax.tree.unflatten(jax.tree.structure(shapes), map(np.asarray, results))
            return {part: each for part, each in values.items() if part != "derived"}

        return shaken
