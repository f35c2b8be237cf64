"""What JAX and TensorFlow share: a mode traces only tensors, so the other arguments are built into a program."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from .side import Given, How, Side, Tensors, Values, Wrap, arguments, is_float, trained_paths


class Models:
    """Those that a function is, or uses. Every call starts from the weights that the import left."""

    def __init__(self, modules: dict[str, Any]) -> None:
        self.modules = modules
        self.trained: list[str] = []  # of the weights that `restore` gives

    def restore(self, dtype: str) -> Tensors:
        """Makes them compute in `dtype`, if there is one. Gives the weights that a program takes as arguments."""
        return {}

    def holding(self, weights: Tensors) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def state(self) -> Tensors:
        """What a call may write, such as a batch norm's statistics."""
        return {}


class Traced(Side):
    narrowest = ""

    def __init__(self) -> None:
        super().__init__()
        self._models: dict[str, Models] = {}

    def find_models(self, function: Any, name: str) -> Models:
        raise NotImplementedError

    def models(self, function: Any, how: How) -> Models:
        if how.name not in self._models:
            self._models[how.name] = self.find_models(function, how.name)
        return self._models[how.name]

    def differentiated(self, forward: Callable[[Tensors], Values], sources: Tensors, how: How) -> Values:
        """The values of `forward(sources)`, and the gradients of `sources`."""
        raise NotImplementedError

    def derived(self, results: Tensors, how: How) -> Tensors:
        floats = {path: x for path, x in results.items() if self.is_tensor(x) and is_float(self.dtype_of(x))}
        return {path: x for path, x in floats.items() if how.outputs is None or path in how.outputs}

    def inputs_after(self, tensors: Tensors) -> Tensors:
        return {}

    def tensors(self, function: Any, given: Given, how: How) -> Tensors:
        """What its program takes."""
        made = {path: self.to_tensor(held) for path, held in given["tensors"].items()}
        return made | self.models(function, how).restore(how.dtype)

    def program(self, function: Any, given: Given, how: How, paths: list[str]) -> Callable[..., Values]:
        models = self.models(function, how)
        trained = trained_paths(given) + models.trained * how.with_weights

        def program(*tensors: Any) -> Values:
            held = dict(zip(paths, tensors))

            def forward(sources: Tensors) -> Values:
                positional, named = arguments(given, held | sources)
                with models.holding(held | sources):
                    results = self.results(function(*positional, **named), how)
                    return {"result": results, "input": models.state() if how.with_weights else {}}

            if how.gradient in ("", "none"):
                return forward({})
            return self.differentiated(forward, {path: held[path] for path in trained}, how)

        return program

    def call(self, function: Any, wrap: Wrap, given: Given, how: How) -> Values:
        tensors = self.tensors(function, given, how)
        run = self.once((given["skeleton"], repr(how)), self.program(function, given, how, list(tensors)), wrap)
        self.stage, self.facts["modules"] = "call", list(self.models(function, how).modules)
        values: Values = dict(run(*tensors.values()))
        if "gradient" in values:
            self.facts["outputs"] = list(values.pop("derived"))
        return values | {"input": {**values["input"], **self.inputs_after(tensors)}}
