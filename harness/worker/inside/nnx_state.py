"""The variables of Flax NNX modules, as arguments of a traced function. A reproducer gets these as text."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx


def variables_of(modules: dict[str, Any], kind: Any = ...) -> dict[str, Any]:
    return {
        ".".join([name, *re.findall(r"\w+", jax.tree_util.keystr(keys))]).removesuffix(".value"): jnp.asarray(x)
        for name, module in modules.items()
        for keys, x in jax.tree_util.tree_flatten_with_path(nnx.state(module, kind))[0]
    }


def variables_in(modules: dict[str, Any], dtype: str) -> dict[str, Any]:
    """Only parameters are converted, since Flax keeps statistics in float32 whatever a model's dtype."""
    parameters = variables_of(modules, nnx.Param)
    return variables_of(modules) | {path: x.astype(dtype) for path, x in parameters.items() if x.dtype == "float32"}


@contextlib.contextmanager
def holding(modules: dict[str, Any], variables: dict[str, Any]) -> Iterator[None]:
    """Each module takes the contents of a copy that is made in this trace, since only that may be written here."""
    before = [(vars(module), dict(vars(module))) for module in modules.values()]
    try:
        for name, module in modules.items():
            graph, state = nnx.split(module)
            values = [variables[path] for path in variables_of({name: module})]
            vars(module).update(vars(nnx.merge(graph, jax.tree.unflatten(jax.tree.structure(state), values))))
        yield
    finally:
        for contents, first in before:
            contents.clear()
            contents.update(first)
