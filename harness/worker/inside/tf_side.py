"""TensorFlow's side of a check."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from .naming import reached_from
from .noise import Noise
from .shake_tf import evaluate, wide_of
from .side import Given, How, Tensors, Values, incoming, seed_of
from .traced import Models, Traced


class _KerasLayers(Models):
    """A Keras variable cannot change its dtype, so a layer computes in a narrow one as under a mixed policy."""

    def __init__(self, modules: dict[str, Any]) -> None:
        super().__init__(modules)
        layers = (layer for outer in modules.values() for layer in outer._flatten_layers())
        self._in_float32 = [layer for layer in layers if layer.dtype_policy.name == "float32"]
        self._state = {
            f"{dotted}.weights[{place}]": (weight, weight.numpy())
            for dotted, outer in modules.items()
            for place, weight in enumerate(outer.weights)
            if not weight.trainable
        }

    def restore(self, dtype: str) -> Tensors:
        for layer in self._in_float32:
            layer.dtype_policy = f"mixed_{dtype}" if dtype.endswith("float16") else "float32"
        for weight, first in self._state.values():
            weight.assign(first)
        return {}

    def state(self) -> Tensors:
        return {path: tf.convert_to_tensor(weight.value) for path, (weight, _) in self._state.items()}


class TensorFlow(Traced):
    def is_tensor(self, leaf: Any) -> bool:
        return bool(tf.is_tensor(leaf))

    def dtype_named(self, name: str) -> Any:
        return tf.as_dtype(name)

    def to_numpy(self, tensor: Any) -> Any:
        return super().to_numpy(tf.convert_to_tensor(tensor).numpy())

    def to_tensor(self, held: dict[str, Any]) -> Any:
        tensor = tf.identity(held["values"].astype(tf.as_dtype(held["dtype"]).as_numpy_dtype))
        return tf.Variable(tensor) if held.get("variable") else tensor

    def held(self, tensors: Tensors) -> tuple[dict[str, dict[str, Any]], dict[str, dict[str, Any]]]:
        held, buffers = super().held(tensors)
        return {
            path: each | {"variable": isinstance(tensors[path], tf.Variable)} for path, each in held.items()
        }, buffers

    def inputs_after(self, tensors: Tensors) -> Tensors:
        return {path: x for path, x in tensors.items() if isinstance(x, tf.Variable)}

    def find_models(self, function: Any, name: str) -> Models:
        kind = getattr(sys.modules.get("keras"), "Layer", ())
        return _KerasLayers({path: found for path, found in reached_from(function, name) if isinstance(found, kind)})

    def differentiated(self, forward: Callable[[Tensors], Values], sources: Tensors, how: How) -> Values:
        with tf.GradientTape() as tape:
            tape.watch(list(sources.values()))
            values = forward(sources)
        if how.with_weights:
            weights = [each for each in tape.watched_variables() if not any(each is x for x in sources.values())]
            sources = sources | {f"weight {place} ({each.name})": each for place, each in enumerate(weights)}
        derived, ones = self.derived(values["result"], how), how.gradient == "broadcast"
        given = [tf.constant(incoming(x.shape, seed_of(path), ones), x.dtype) for path, x in derived.items()]
        self.stage = "backward"
        found = tape.gradient(list(derived.values()), sources, given) if derived and sources else {}
        gradients = {path: tf.convert_to_tensor(x) for path, x in found.items() if x is not None}
        return {**values, "gradient": gradients, "derived": dict.fromkeys(derived if gradients else ())}

    def shaker(self, function: Any, given: Given, how: How) -> Callable[[Noise], Values]:
        tensors = self.tensors(function, given, how)
        if self.inputs_after(tensors):
            raise NotImplementedError("a variable has no shadow")
        before = tf.config.functions_run_eagerly()
        tf.config.run_functions_eagerly(True)  # so that inner functions are traced into the one graph
        try:
            program = tf.function(self.program(function, given, how, list(tensors)), autograph=False)
            traced = program.get_concrete_function(*tensors.values())
        finally:
            tf.config.run_functions_eagerly(before)
        wide = list(map(wide_of, (*tensors.values(), *traced.captured_inputs)))

        def shaken(noise: Noise) -> Values:
            self.models(function, how).restore(how.dtype)
            results = iter(evaluate(traced, wide, noise))
            values = tf.nest.map_structure(
                lambda leaf: None if leaf is None else np.asarray(next(results).array), traced.structured_outputs
            )
            return {part: each for part, each in values.items() if part != "derived"}

        return shaken
