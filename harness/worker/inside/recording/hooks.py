"""What a rewritten function calls. It decides what is entered, what is recorded, and what merely runs."""

from __future__ import annotations

import contextlib
import functools
import itertools
import operator
import sys
import types
from collections.abc import Iterator
from typing import Any

from ..trees import leaves
from .definitions import home_of, statements_for
from .ledger import Ledger, is_standard
from .literals import is_plain
from .names import Names, import_for
from .recorder import Recorder
from .rewriting import hooked

_BINARY = {
    "+": "add", "-": "sub", "*": "mul", "@": "matmul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "<<": "lshift", ">>": "rshift", "|": "or", "^": "xor", "&": "and",
}  # fmt: skip
_OPERATORS = {
    **{(sign, 2): name for sign, name in _BINARY.items()},
    **{(f"{sign}=", 2): f"i{name}" for sign, name in _BINARY.items()},
    **{(sign, 2): name for sign, name in zip(("==", "!=", "<", "<=", ">", ">="), ("eq", "ne", "lt", "le", "gt", "ge"))},
    **{("-", 1): "neg", ("+", 1): "pos", ("~", 1): "invert"},
}
_SIGNS = {id(getattr(operator, f"__{name}__")): sign for (sign, _), name in _OPERATORS.items()}
_ARITHMETIC = (abs, sum, min, max, pow, round, divmod)
_ITERATING = (zip, enumerate, list, tuple, reversed, iter)
_MAPPING = (map, functools.reduce, itertools.starmap)
_OF_TREES = (".tree.", ".tree_util.", "._pytree.", ".nest.")  # these call a function once for each leaf
_COMPILED = {"PjitFunction": "__wrapped__", "Function": "python_function", "OptimizedModule": "_orig_mod"}


class _Key:
    def __getitem__(self, key: Any) -> Any:
        return key


class _Written:
    def __init__(self, recorder: Recorder, tensor: Any) -> None:
        self.recorder, self.tensor = recorder, tensor

    def __setitem__(self, key: Any, value: Any) -> None:
        tensor, literals = self.tensor, self.recorder.literals
        self.recorder.record(
            lambda: operator.setitem(tensor, key, value),
            lambda: f"{literals.of(tensor)}[{literals.key(key)}] = {literals.of(value)}",
            "setitem",
            [tensor],
        )


class _Method:
    """Of a tensor, or of another value that has a variable."""

    def __init__(self, recorder: Recorder, owner: Any, name: str, bound: Any) -> None:
        self.recorder, self.__self__, self.name, self.bound = recorder, owner, name, bound

    def __call__(self, *positional: Any, **named: Any) -> Any:
        recorder, owner = self.recorder, self.__self__
        if recorder.is_paused:
            return self.bound(*positional, **named)
        return recorder.call(self, lambda: f"{recorder.literals.of(owner)}.{self.name}", self.name, positional, named)


class Hooks:
    key = _Key()

    def __init__(self, ledger: Ledger, names: Names) -> None:
        self.ledger, self.names, self.recorder = ledger, names, Recorder(ledger, names, self.callee)
        self.literals = self.recorder.literals
        self.needs: dict[str, dict[str, list[str]]] = {}  # by a function's name: its `imports`, or its `definition`

    def _has(self, value: Any) -> bool:
        return not self.recorder.is_paused and self.ledger.has(value) and not isinstance(value, (tuple, list, dict))

    def _recorded(self, function: Any, dotted: str) -> Any:
        name = dotted.removesuffix(".default").removesuffix(".apply").rpartition(".")[2]
        return lambda *positional, **named: self.recorder.call(function, lambda: dotted, name, positional, named)

    def _mapping(self, function: Any) -> Any:
        return lambda first, *rest, **named: function(self.callee(first) if callable(first) else first, *rest, **named)

    def _of_python(self, function: Any) -> Any:
        def arithmetic(*positional: Any, **named: Any) -> Any:
            positional = tuple(list(each) if isinstance(each, Iterator) else each for each in positional)
            is_of_tensors = any(map(self.ledger.is_tensor, leaves(positional, "").values()))
            return (self._recorded(function, function.__name__) if is_of_tensors else function)(*positional, **named)

        if any(function is each for each in _ARITHMETIC):
            return arithmetic
        if any(function is each for each in _ITERATING):
            return lambda *given, **named: function(*map(self.items, given), **named)
        if id(function) in _SIGNS:
            return functools.partial(self.operate, _SIGNS[id(function)])
        return self._mapping(function) if any(function is each for each in _MAPPING) else None

    def _of_the_framework(self, function: Any) -> Any:
        dotted = self.names.full(function)
        is_a_helper = isinstance(function, types.FunctionType) and function.__name__.startswith("_")
        if dotted and any(part in dotted for part in _OF_TREES):
            return self._mapping(function) if "map" in dotted else function
        if dotted and not is_a_helper:
            short = str(self.names.short(function))
            self.needs[short] = {"imports": [line for line in [import_for(dotted)] if line]}
            return self._recorded(function, short)
        is_apply = getattr(function, "__name__", "") == "apply" and isinstance(getattr(function, "__self__", 0), type)
        if home := home_of(function.__self__ if is_apply else function):
            dotted = home[1] + ".apply" * is_apply
            self.needs[dotted] = {"home": list(home), "definition": statements_for(*home)}
            return self._recorded(function, dotted)
        return None

    def _entered(self, function: Any) -> Any:
        """With hooks, if it is written in Python."""
        if isinstance(function, functools.partial):
            return functools.partial(self.callee(function.func), *function.args, **function.keywords)
        if inner := getattr(function, _COMPILED.get(type(function).__name__, ""), None):
            return self.callee(inner)
        if isinstance(function, types.MethodType):
            return functools.partial(self._entered(function.__func__), function.__self__)
        if isinstance(function, types.FunctionType):
            if inner := getattr(function, "_torchdynamo_orig_callable", None):
                return self.callee(inner)
            file = function.__code__.co_filename
            is_ours = function.__globals__.get("__package__") == __package__
            if is_ours or is_standard(file) or "-packages/numpy/" in file:
                return function
            if (twin := hooked(function)) is None:
                self.recorder.gaps.append(f"the source of {function.__name__} cannot be read")
            return twin or function
        call = type(function).__call__
        is_python = isinstance(call, types.FunctionType) and not isinstance(function, type)
        return functools.partial(self._entered(call), function) if is_python else function

    def callee(self, function: Any) -> Any:
        if self.recorder.is_paused or isinstance(function, _Method) or not callable(function):
            return function
        if self._has(function):
            variable = self.literals.of(function)
            return lambda *positional, **named: self.recorder.call(function, lambda: variable, "", positional, named)
        return self._of_python(function) or self._of_the_framework(function) or self._entered(function)

    def operate(self, sign: str, *operands: Any) -> Any:
        name, tensors = _OPERATORS[sign, len(operands)], list(filter(self._has, operands))
        run = functools.partial(getattr(operator, f"__{name}__"), *operands)
        if not any(map(self.ledger.is_tensor, tensors)):
            return run()
        if sign[:-1] in _BINARY and sign[-1] == "=" and not hasattr(operands[0], "untyped_storage"):
            sign, name = sign[:-1], name[1:]  # only PyTorch writes in place

        def spelled() -> str:
            *left, right = (f"({text})" if text[0] == "-" else text for text in map(self.literals.of, operands))
            return " ".join([*left, sign, right])

        return self.recorder.record(run, spelled, name, tensors)

    def attribute(self, owner: Any, name: str) -> Any:
        found = getattr(owner, name)
        if self.recorder.is_paused or isinstance(found, (int, float, str, tuple, type(None))):
            return found
        if not self._has(owner):
            if self.ledger.is_tensor(found):
                self.recorder.attributes.setdefault(id(found), name.strip("_"))
            else:
                self.names.note(owner, name, found)
        elif is_plain(found) or (name.startswith("_") and not name.endswith("__")):
            return found
        elif callable(found):
            return _Method(self.recorder, owner, name, found)
        else:
            self.recorder.record(lambda: found, lambda: f"{self.literals.of(owner)}.{name}", name, [])
        return found

    def item(self, owner: Any, key: Any) -> Any:
        if not self._has(owner):
            return owner[key]
        literals = self.literals
        return self.recorder.record(
            lambda: owner[key], lambda: f"{literals.of(owner)}[{literals.key(key)}]", "getitem", [owner]
        )

    def written(self, owner: Any) -> Any:
        return _Written(self.recorder, owner) if self._has(owner) else owner

    def update(self, sign: str, owner: Any, key: Any, value: Any) -> None:
        self.written(owner)[key] = self.operate(sign, self.item(owner, key), value)

    def items(self, iterable: Any) -> Any:
        if self._has(iterable) and self.ledger.is_tensor(iterable):
            return [self.item(iterable, place) for place in range(iterable.shape[0])]
        return iterable

    def named(self, names: Any, value: Any) -> Any:
        """A value keeps the first name that it gets. A library's names say less than the user's."""
        is_unpacked = isinstance(names, tuple) and isinstance(value, (tuple, list))
        for name, each in zip(names, value) if is_unpacked else [(names, value)] * isinstance(names, str):
            entry = self.ledger.values.get(self.ledger.variables.get(id(each), ""))
            if entry and not entry["name"] and "-packages" not in sys._getframe(1).f_code.co_filename:
                entry["name"] = name.strip("_")
        return value

    def context(self, manager: Any) -> Any:
        @contextlib.contextmanager
        def noted() -> Iterator[Any]:
            with manager as entered:
                self.ledger.within.append(self.literals.of(manager))
                try:
                    yield entered
                finally:
                    self.ledger.within.pop()

        return noted() if self._has(manager) and "scope" not in type(manager).__name__.lower() else manager
