"""A call's arguments as source text."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .names import Names

_SIMPLE = (type(None), bool, int, float, complex, str, bytes, type(...), range)
# The frameworks' own classes that describe a tensor, and hold none.
_DESCRIBING = ("dtype", "DType", "device", "TensorShape", "layout", "memory_format")
_MOST_LITERAL = 64  # elements
SAME_DEVICE = "_same_device_"  # it is recorded on the CPU, and may be run on a GPU


class UnspellableError(Exception):
    pass


def is_plain(value: Any) -> bool:
    """Whether it is a constant of the recorded function. Anything else that a call returns gets a variable."""
    if isinstance(value, (tuple, list)):
        return all(map(is_plain, value))
    kinds = (*_SIMPLE, slice, type, enum.Enum, np.generic, np.ndarray, np.dtype)
    return isinstance(value, kinds) or type(value).__name__ in _DESCRIBING


class Literals:
    def __init__(self, names: Names, other: Callable[[Any], str | None]) -> None:
        """`other` spells a tensor, a function, or whatever else has a variable."""
        self.names, self.other = names, other

    def arguments(self, positional: Any, named: Mapping[str, Any]) -> str:
        return ", ".join([*map(self.of, positional), *(f"{name}={self.of(each)}" for name, each in named.items())])

    def key(self, key: Any) -> str:
        if type(key) is tuple and key:
            return ", ".join(self.of(each) if type(each) is tuple else self.key(each) for each in key) + "," * (
                len(key) == 1
            )
        if not isinstance(key, slice):
            return self.of(key)
        parts = (key.start, key.stop, key.step)
        return ":".join("" if each is None else self.of(each) for each in parts).removesuffix(":" * (key.step is None))

    def _container(self, value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.of(key)}: {self.of(each)}" for key, each in value.items()) + "}"
        inner = self.arguments(value, {})
        if hasattr(value, "_fields") and (name := self.names.short(type(value))):
            return f"{name}({inner})"
        return f"[{inner}]" if isinstance(value, list) else f"({inner}{',' * (len(value) == 1)})"

    def _described(self, value: Any) -> str | None:
        kind = type(value).__name__
        if isinstance(value, enum.Enum):
            return (name := self.names.short(type(value))) and f"{name}.{value.name}"
        if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
            return repr(np.dtype(value).name)
        if any(value is each for each in (bool, int, float, complex)):
            return str(value.__name__)
        if kind in ("dtype", "layout", "memory_format"):
            return str(value)
        return {
            "DType": lambda: f"tf.{value.name}",
            "device": lambda: SAME_DEVICE,
            "TensorShape": lambda: self.of(value.as_list()),
            "slice": lambda: f"slice({self.arguments((value.start, value.stop, value.step), {})})",
        }.get(kind, lambda: None)()

    def of(self, value: Any) -> str:
        if type(value) is float and not math.isfinite(value):
            return f"float('{value}')"
        if type(value) in _SIMPLE:
            return "..." if value is ... else repr(value)
        if isinstance(value, (np.generic, np.ndarray)) and value.size <= _MOST_LITERAL:
            if value.dtype == object:
                return f"np.array({self.of(value.tolist())})"
            return f"np.array({self.of(value.tolist())}, {value.dtype.name!r}){'[()]' * isinstance(value, np.generic)}"
        if text := self._described(value) or self.other(value):
            return text
        if isinstance(value, (tuple, list, dict)):
            return self._container(value)
        raise UnspellableError(f"a {type(value).__name__} cannot be written as source")
