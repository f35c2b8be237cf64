"""Record one call of the framework as a statement. A function that it is given becomes an inner function."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..naming import positional_names
from ..trees import leaves, mapped
from .ledger import Ledger
from .literals import Literals, UnspellableError, is_plain
from .names import Names

_WRITES_A_VARIABLE = ("assign", "scatter")  # how the names of such methods start, in TensorFlow
_AS_A_TENSOR = {"tf": "__tf_tensor__", "jax": "__jax_array__"}  # as the weights of Keras have
_BREAKS_THE_GRAPH = ("item", "tolist", "numpy", "graph_break")


class _Inner:
    """Stands for a function that a transform or a loop is given. Its first call is recorded."""

    def __init__(self, recorder: Recorder, function: Any, siblings: list[_Inner]) -> None:
        self.recorder, self.function = recorder, function
        self.first: tuple[Any, Any] | None = None

        def call(*positional: Any, **named: Any) -> Any:
            return self._call(positional, named)

        self.proxy = functools.update_wrapper(call, function, updated=())
        if recorder.ledger.framework == "tf":
            self.proxy = sys.modules["tensorflow"].autograph.experimental.do_not_convert(self.proxy)
        name = getattr(function, "__name__", "")
        variable = recorder.ledger.add(self.proxy, name=name if name.isidentifier() else "inner")
        self.statement = recorder.ledger.write("", target=variable, body=[], parameters=[])
        siblings.append(self)

    def _call(self, positional: Any, named: Any) -> Any:
        def constants(given: Any) -> str:
            return repr([each for each in leaves(given, "").values() if isinstance(each, (int, float))])

        if self.first:
            if constants(self.first) != constants((positional, named)):
                self.statement["flaw"] = "a loop passes Python numbers to its body"
            with self.recorder.paused():
                return self.function(*positional, **named)
        ledger = self.recorder.ledger
        self.first = positional, named = self._apart(positional), self._apart(named)
        with ledger.inner(self.statement["body"]), self.recorder.paused(False):
            names = iter(positional_names(self.function))
            for keyword, value in [*(("", each) for each in positional), *named.items()]:
                variable = ledger.add(object() if is_plain(value) else value, "parameter", next(names, "").strip("_"))
                ledger.values[variable]["keyword"] = keyword
                self.statement["parameters"].append(variable)
                ledger.unpack(variable, value)
            returned = self.recorder.watched(self.function)(*positional, **named)
            try:
                ledger.write(f"return {self.recorder.literals.of(returned)}")
            except UnspellableError as error:
                self.statement["flaw"] = str(error)
        return returned

    def _apart(self, given: Any) -> Any:
        """A loop's first state may also be captured by its body, and the two must have a variable each."""
        ledger = self.recorder.ledger
        is_known = any(id(each) in ledger.variables for each in leaves(given, "").values())
        return mapped(given, lambda _, leaf: ledger.apart(leaf), "") if is_known else given


class Recorder:
    def __init__(self, ledger: Ledger, names: Names, watched: Callable[[Any], Any]) -> None:
        self.ledger, self.names, self.watched = ledger, names, watched
        self.literals = Literals(names, self._spelled)
        self.is_paused = False  # the framework's own code is running
        self.attributes: dict[int, str] = {}  # under which a module holds each weight
        self._weights: dict[int, tuple[Any, str]] = {}  # of a library's own kind, each with its variable
        self.gaps: list[str] = []  # why results became inputs

    @contextlib.contextmanager
    def paused(self, is_paused: bool = True) -> Iterator[None]:
        before, self.is_paused = self.is_paused, is_paused
        try:
            yield
        finally:
            self.is_paused = before

    def _spelled(self, value: Any) -> str | None:
        ledger = self.ledger
        if isinstance(value, (tuple, list, dict)):
            return None
        if id(value) in ledger.variables:
            return ledger.variables[id(value)]
        if ledger.is_tensor(value) or (isinstance(value, np.ndarray) and ledger.framework != "torch"):
            return ledger.add(value, "captured", self.attributes.get(id(value), ""))
        if convert := getattr(value, _AS_A_TENSOR.get(ledger.framework, ""), None):
            if id(value) not in self._weights:
                self._weights[id(value)] = value, ledger.add(convert(), "captured", "weight")
            return self._weights[id(value)][1]
        return self.names.short(value)

    def _is_a_callback(self, value: Any) -> bool:
        return callable(value) and not (isinstance(value, type) or self.ledger.has(value) or self.names.full(value))

    def call(self, function: Any, spelled: Callable[[], str], name: str, positional: Any, named: Any) -> Any:
        """Calls `function`, which `spelled` names."""
        inner: list[_Inner] = []

        def standing_in(value: Any) -> Any:
            if type(value) in (tuple, list) and any(map(self._is_a_callback, value)):
                return type(value)(map(standing_in, value))
            return _Inner(self, value, inner).proxy if self._is_a_callback(value) else value

        positional, named = tuple(map(standing_in, positional)), {key: standing_in(x) for key, x in named.items()}

        def run() -> Any:
            returned = function(*positional, **named)
            # An eager conditional calls only one of its branches.
            given = next((each.first for each in inner if each.first), None)
            for each in (each for each in inner if given and not each.first and name in ("cond", "switch_case")):
                with contextlib.suppress(Exception):
                    each.proxy(*given[0], **given[1])  # type: ignore[index]
            return returned

        owner = getattr(function, "__self__", function)
        operands = [each for each in (owner, *leaves((positional, named), "").values()) if self.ledger.has(each)]
        return self.record(run, lambda: f"{spelled()}({self.literals.arguments(positional, named)})", name, operands)

    def _versions(self, operands: Sequence[Any]) -> list[int]:
        versions = []
        for each in operands:
            try:
                versions.append(each._version if self.ledger.framework == "torch" else 0)
            except (AttributeError, RuntimeError):  # it is no tensor, or one of inference mode
                versions.append(0)
        return versions

    def record(self, run: Callable[[], Any], spelled: Callable[[], str], name: str, operands: Sequence[Any]) -> Any:
        """`spelled` comes first, so that a weight's values are taken before `run` can change them."""
        ledger, code = self.ledger, ""
        with self.paused():
            try:
                code = spelled()
            except UnspellableError as error:
                gap = f"in a call of {name}, {error}"
            before = self._versions(operands)
            returned = run()
            written = [
                each for each, *versions in zip(operands, before, self._versions(operands)) if len({*versions}) > 1
            ]
            if operands and hasattr(operands[0], "assign") and name.startswith(_WRITES_A_VARIABLE):
                written = [operands[0]]
            elif returned is None and any(map(ledger.is_tensor, operands)):  # as `tape.watch(x)` does
                written += [each for each in operands[:1] if not ledger.is_tensor(each)]
            results = [each for each in leaves(returned, "").values() if not is_plain(each)]
            if not code:
                self.gaps += [gap] * any(map(ledger.is_tensor, (*results, *written)))
            elif ledger.framework == "torch" and name in _BREAKS_THE_GRAPH:
                ledger.write("torch._dynamo.graph_break()", "graph_break", writes=[-1])
            elif any(all(each is not other for other in written) for each in results):
                ledger.assign(returned, code, name, map(ledger.memory_of, written))
            elif written:
                ledger.write(code, name, writes=map(ledger.memory_of, written))
        return returned
