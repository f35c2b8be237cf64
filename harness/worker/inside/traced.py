"""What JAX and TensorFlow share: a mode traces only tensors, so the other arguments are built into a program."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .side import Given, How, Side, Tensors, Values, Wrap, arguments, is_float, trained_paths


class Traced(Side):
    narrowest = ""

    def differentiated(self, forward: Callable[[Tensors], Tensors], sources: Tensors, how: How) -> Values:
        """The results of `forward(sources)`, and the gradients of `sources`."""
        raise NotImplementedError

    def derived(self, results: Tensors, how: How) -> Tensors:
        floats = {path: x for path, x in results.items() if self.is_tensor(x) and is_float(self.dtype_of(x))}
        return {path: x for path, x in floats.items() if how.outputs is None or path in how.outputs}

    def inputs_after(self, tensors: Tensors) -> Tensors:
        return {}

    def program(self, function: Any, given: Given, how: How) -> Callable[..., Values]:
        def program(*tensors: Any) -> Values:
            held = dict(zip(given["tensors"], tensors))

            def forward(sources: Tensors) -> Tensors:
                positional, named = arguments(given, held | sources)
                return self.results(function(*positional, **named))

            if how.gradient in ("", "none"):
                return {"result": forward({})}
            return self.differentiated(forward, {path: held[path] for path in trained_paths(given)}, how)

        return program

    def call(self, function: Any, wrap: Wrap, given: Given, how: How) -> Values:
        tensors = {path: self.to_tensor(held) for path, held in given["tensors"].items()}
        run = self.once((given["skeleton"], repr(how)), self.program(function, given, how), wrap)
        self.stage = "call"
        values: Values = dict(run(*tensors.values()))
        if "gradient" in values:
            self.facts["outputs"] = list(values.pop("derived"))
        return values | {"input": self.inputs_after(tensors)}
