"""The statements that have been recorded, and the variable of each value. A variable is written `v_12_`."""

from __future__ import annotations

import contextlib
import copy
import math
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..side import Side, side_of_tensor
from .literals import is_plain
from .rewriting import HOOKS

_MOST_ELEMENTS = 2**25  # whose values are kept, in all. Without its values, a result cannot become an input
_MOST_IN_ONE = 2**22
_OURS = str(Path(__file__).parents[2])


def is_standard(file: str) -> bool:
    return file.startswith((sysconfig.get_path("stdlib"), "<frozen")) and "-packages" not in file


class Ledger:
    def __init__(self, side: Side, framework: str, package: str) -> None:
        self.side, self.framework, self.package = side, framework, f"-packages/{package}/"
        self.statements: list[dict[str, Any]] = []  # of the function, or of the inner one that is running
        self.within: list[str] = []  # the open contexts
        self.values: dict[str, dict[str, Any]] = {}
        self.variables: dict[int, str] = {}  # by the identity of the value
        self._alive: list[Any] = []  # so that no identity and no address is used twice
        self._memories: dict[object, int] = {}
        self._depth, self._room = 0, _MOST_ELEMENTS

    def is_tensor(self, value: Any) -> bool:
        return side_of_tensor(value) == self.framework

    def has(self, value: Any) -> bool:
        return id(value) in self.variables or self.is_tensor(value)

    def memory_of(self, value: Any) -> int:
        key: object = id(value)
        if self.framework == "torch" and self.is_tensor(value):
            with contextlib.suppress(RuntimeError):  # under a transform it has none
                key = ("storage", value.untyped_storage()._cdata)
        return self._memories.setdefault(key, len(self._memories))

    def _data(self, tensor: Any) -> dict[str, Any] | None:
        side = self.side if self.is_tensor(tensor) else Side()
        try:
            values = np.asarray(side.to_numpy(tensor))
            data = {"dtype": side.dtype_of(tensor), "values": values}
            if self.framework == "torch" and self.is_tensor(tensor):
                data.update(marked=tensor.requires_grad, strides=tensor.stride(), offset=tensor.storage_offset())
        except Exception:  # it is a tracer
            return None
        self._room -= values.size
        return data if values.dtype.kind in "biufc" else None

    def add(self, value: Any, origin: str = "computed", name: str = "") -> str:
        """A new variable. Its `origin` may also be "argument", "captured" or "parameter"."""
        variable, is_tensor = f"v_{len(self.values)}_", self.is_tensor(value) or isinstance(value, np.ndarray)
        entry = {"name": name, "origin": origin, "memory": self.memory_of(value), "dtype": "", "shape": ()}
        if is_tensor:
            known = getattr(value.shape, "rank", 0) is not None
            shape = tuple(each if type(each) is int else -1 for each in value.shape) if known else (-1,)
            entry.update(dtype=str(value.dtype), shape=shape, is_variable=hasattr(value, "assign"))
            has_room = not self._depth and math.prod(shape) <= min(self._room, _MOST_IN_ONE)
            if origin in ("argument", "captured") or has_room:
                entry["data"] = self._data(value)
        self._alive.append(value)
        self.values[variable], self.variables[id(value)] = entry, variable
        return variable

    def apart(self, value: Any) -> Any:
        """The same tensor as another object, if this one has a variable already."""
        if id(value) not in self.variables or not self.is_tensor(value) or hasattr(value, "assign"):
            return value
        if self.framework == "torch":
            return value.view_as(value)
        return sys.modules["tensorflow"].identity(value) if self.framework == "tf" else copy.copy(value)

    def close(self) -> None:
        """Lets go of the tensors."""
        self.variables, self.values, self.statements, self._alive = {}, {}, [], []

    def place(self) -> list[tuple[str, int]]:
        """The lines that are running, the innermost first. Without a user's own, those of their libraries."""
        lines, frame = [], sys._getframe()
        while frame.f_back:
            frame = frame.f_back
            file = frame.f_code.co_filename
            if HOOKS in frame.f_code.co_names and self.package not in file and not file.startswith(_OURS):
                lines.append((file, frame.f_lineno))
        return [line for line in lines if "-packages" not in line[0]] or lines

    def write(self, code: str, call: str = "", target: str = "", writes: Any = (), **more: Any) -> dict[str, Any]:
        statement = {"target": target, "code": code, "call": call, "writes": list(writes), "within": list(self.within)}
        self.statements.append(statement | {"place": self.place()} | more)
        return self.statements[-1]

    def assign(self, value: Any, code: str, call: str = "", writes: Any = ()) -> None:
        """A statement that unpacks `value` into variables, and one more for each item of a dict."""
        dicts: list[tuple[str, Any]] = []

        def pattern(part: Any) -> str:
            if is_plain(part):
                return "_"
            if isinstance(part, (tuple, list)):
                return f"({', '.join(map(pattern, part))},)"
            variable = self.add(part)
            dicts.extend([(variable, part)] * isinstance(part, dict))
            return variable

        self.write(code, call, pattern(value), writes)
        for variable, each in dicts:
            self.unpack(variable, each)

    def unpack(self, variable: str, value: Any) -> None:
        if isinstance(value, dict):
            for key in (key for key in value if not is_plain(value[key])):
                self.assign(value[key], f"{variable}[{key!r}]")
        elif isinstance(value, (tuple, list)) and not is_plain(value):
            self.assign(value, variable)

    @contextlib.contextmanager
    def inner(self, body: list[dict[str, Any]]) -> Iterator[None]:
        """Statements go to an inner function's body, and its variables end with it."""
        outer = self.statements, self.within, dict(self.variables)
        self.statements, self.within, self._depth = body, [], self._depth + 1
        try:
            yield
        finally:
            captured = {key: each for key, each in self.variables.items() if self.values[each]["origin"] == "captured"}
            self.statements, self.within, self.variables = outer
            self.variables.update(captured)
            self._depth -= 1
