"""TensorFlow's side of a check."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from .noise import Noise
from .shake_tf import evaluate, wide_of
from .side import Given, How, Tensors, Values, incoming, seed_of
from .traced import Traced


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

    def differentiated(self, forward: Callable[[Tensors], Tensors], sources: Tensors, how: How) -> Values:
        with tf.GradientTape() as tape:
            tape.watch(list(sources.values()))
            results = forward(sources)
        if how.with_weights:
            weights = [each for each in tape.watched_variables() if not any(each is x for x in sources.values())]
            sources = sources | {f"weight {place} ({each.name})": each for place, each in enumerate(weights)}
        derived, ones = self.derived(results, how), how.gradient == "broadcast"
        given = [tf.constant(incoming(x.shape, seed_of(path), ones), x.dtype) for path, x in derived.items()]
        self.stage = "backward"
        found = tape.gradient(list(derived.values()), sources, given) if derived and sources else {}
        gradients = {path: tf.convert_to_tensor(x) for path, x in found.items() if x is not None}
        return {"result": results, "gradient": gradients, "derived": dict.fromkeys(derived if gradients else ())}

    def shaker(self, function: Any, given: Given, how: How) -> Callable[[Noise], Values]:
        tensors = list(map(self.to_tensor, given["tensors"].values()))
        if self.inputs_after(dict(zip(given["tensors"], tensors))):
            raise NotImplementedError("a variable has no shadow")
        before = tf.config.functions_run_eagerly()
        tf.config.run_functions_eagerly(True)  # so that inner functions are traced into the one graph
        try:
            traced = tf.function(self.program(function, given, how), autograph=False).get_concrete_function(*tensors)
        finally:
            tf.config.run_functions_eagerly(before)
        wide = list(map(wide_of, (*tensors, *traced.captured_inputs)))

        def shaken(noise: Noise) -> Values:
            results = iter(evaluate(traced, wide, noise))
            values = tf.nest.map_structure(
                lambda leaf: None if leaf is None else np.asarray(next(results).array), traced.structured_outputs
            )
            return {part: each for part, each in values.items() if part != "derived"}

        return shaken
