"""JAX's side of a check."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .naming import reached_from
from .noise import Noise, widened
from .shake_jax import evaluate
from .side import Given, How, Tensors, Values, Wrap, incoming, is_float, seed_of
from .traced import Models, Traced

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


class _NnxModules(Models):
    def __init__(self, modules: dict[str, Any]) -> None:
        super().__init__(modules)
        self._nnx = importlib.import_module(".nnx_state", __package__)  # it needs Flax
        parameters = self._nnx.variables_of(modules, sys.modules["flax.nnx"].Param)
        self.trained = [path for path, x in parameters.items() if is_float(x.dtype.name)]

    def restore(self, dtype: str) -> Tensors:
        return dict(self._nnx.variables_in(self.modules, dtype or "float32"))

    def holding(self, weights: Tensors) -> Any:
        return self._nnx.holding(self.modules, weights)

    def state(self) -> Tensors:
        variables = self._nnx.variables_of(self.modules)
        return {path: x for path, x in variables.items() if path not in self.trained and not _is_key(x)}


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

    def find_models(self, function: Any, name: str) -> Models:
        kind = getattr(sys.modules.get("flax.nnx"), "Module", ())
        modules = {dotted: found for dotted, found in reached_from(function, name) if isinstance(found, kind)}
        return _NnxModules(modules) if modules else Models({})

    def call(self, function: Any, wrap: Wrap, given: Given, how: How) -> Values:
        if how.with_weights and wrap:
            arrays = {path: x for path, x in reached_from(function, how.name) if self.is_tensor(x) and x.ndim}
            self.facts["constants"] = [path for path, x in arrays.items() if is_float(self.dtype_of(x))]
        return super().call(function, wrap, given, how)

    def differentiated(self, forward: Callable[[Tensors], Values], sources: Tensors, how: How) -> Values:
        def both(sources: Tensors) -> tuple[Tensors, Values]:
            values = forward(sources)
            return self.derived(values["result"], how), values

        derived, pull, values = jax.vjp(both, sources, has_aux=True)
        ones = how.gradient == "broadcast"
        weights = {path: incoming(x.shape, seed_of(path), ones).astype(x.dtype) for path, x in derived.items()}
        self.stage = "backward"
        return {**values, "gradient": pull(weights)[0], "derived": dict.fromkeys(derived if sources else ())}

    def shaker(self, function: Any, given: Given, how: How) -> Callable[[Noise], Values]:
        tensors = self.tensors(function, given, how)
        program = self.program(function, given, how, list(tensors))
        closed, shapes = jax.make_jaxpr(program, return_shape=True)(*tensors.values())
        wide = [widened(x, self.dtype_of(x)) for x in tensors.values()]

        def shaken(noise: Noise) -> Values:
            with _with_64_bits(True):
                results = [self.to_numpy(each.array) for each in evaluate(closed, wide, noise)]
            values: Values = jax.tree.unflatten(jax.tree.structure(shapes), map(np.asarray, results))
            return {part: each for part, each in values.items() if part != "derived"}

        return shaken
