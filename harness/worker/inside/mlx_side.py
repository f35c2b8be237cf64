"""MLX's side of a check."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mlx.core as mx
import numpy as np

from .naming import reached_from
from .side import Given, How, Tensors, UnsupportedError, Values, Wrap, incoming, is_float, seed_of
from .traced import Models, Traced

_DTYPES = {str(each).rpartition(".")[2]: each for each in vars(mx).values() if isinstance(each, mx.Dtype)}


class Mlx(Traced):
    def is_tensor(self, leaf: Any) -> bool:
        return isinstance(leaf, mx.array)

    def dtype_named(self, name: str) -> Any:
        if name not in _DTYPES:
            raise UnsupportedError(f"MLX has no {name}")
        return _DTYPES[name]

    def dtype_of(self, tensor: Any) -> str:
        return str(tensor.dtype).rpartition(".")[2]

    def to_numpy(self, tensor: Any) -> Any:
        tensor = tensor.astype(mx.float32, stream=mx.cpu) if tensor.dtype == mx.bfloat16 else tensor
        mx.eval(tensor)  # an error while NumPy asks for the buffer would end the process
        return np.array(tensor)

    def to_tensor(self, held: dict[str, Any]) -> Any:
        return mx.array(held["values"], self.dtype_named(held["dtype"]))

    def settings(self, dtype: str) -> Any:
        return mx.stream(mx.cpu)

    def find_models(self, function: Any, name: str) -> Models:
        return Models({})

    def call(self, function: Any, wrap: Wrap, given: Given, how: How) -> Values:
        if how.with_weights and wrap:
            named = dict(reached_from(function, how.name))
            modules = {path: x for path, x in named.items() if hasattr(x, "trainable_parameters")}
            arrays = [path for path, x in named.items() if self.is_tensor(x) and x.ndim and is_float(self.dtype_of(x))]
            self.facts["constants"] = [*modules, *arrays]
        return super().call(function, wrap, given, how)

    def differentiated(self, forward: Callable[[Tensors], Values], sources: Tensors, how: How) -> Values:
        def loss(sources: Tensors) -> tuple[Any, Values]:
            values = forward(sources)
            derived, total = self.derived(values["result"], how), mx.array(0.0)
            for path, x in derived.items():
                total = (
                    total + (x * mx.array(incoming(x.shape, seed_of(path), how.gradient == "broadcast"), x.dtype)).sum()
                )
            self.stage = "backward"
            return total, {**values, "derived": dict.fromkeys(derived)}

        if not sources:  # it refuses to differentiate with respect to nothing
            return {**forward(sources), "gradient": {}, "derived": {}}
        (_, values), gradients = mx.value_and_grad(loss)(sources)
        return {**values, "gradient": gradients}
