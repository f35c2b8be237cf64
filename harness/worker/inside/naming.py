"""What can be learnt about a user's callable without calling it: its framework and its parameters."""

from __future__ import annotations

import contextlib
import dis
import functools
import inspect
import re
import sys
import sysconfig
import types
from collections.abc import Iterator
from typing import Any

_FRAMEWORKS = {
    "torch": "torch",
    "triton": "torch",
    "jax": "jax",
    "jaxlib": "jax",
    "flax": "jax",
    "tensorflow": "tf",
    "mlx": "mlx",
}
_DTYPE = re.compile(r"\b(b?float\d\w*|complex\d+|u?int\d+|bool)\b")
_MOST_OBJECTS = 2000


def _framework_of_package(module: object) -> str | None:
    package = str(module).partition(".")[0]
    if package == "keras":
        package = sys.modules["keras"].backend.backend()
    return "numpy" if package == "numpy" else _FRAMEWORKS.get(package)


def _framework_of_object(found: Any) -> str | None:
    if isinstance(found, types.ModuleType):
        return _framework_of_package(found.__name__)
    classes = (found if isinstance(found, type) else type(found)).__mro__
    own = [found.__module__] if isinstance(found, (types.FunctionType, types.BuiltinFunctionType)) else []
    return next(filter(None, map(_framework_of_package, [*(each.__module__ for each in classes), *own])), None)


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _used_by(found: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(found, types.FunctionType):
        last = None
        for instruction in _instructions(found.__code__):
            word = instruction.argval
            if instruction.opname == "LOAD_GLOBAL" and word in found.__globals__:
                yield f"{found.__globals__.get('__name__')}.{word}", (last := found.__globals__[word])
            elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(last, types.ModuleType):
                yield f"{last.__name__}.{word}", (last := vars(last).get(word))
            else:
                last = None
            if instruction.opname == "IMPORT_NAME" and word:
                yield word, types.ModuleType(word)
        for word, cell in zip(found.__code__.co_freevars, found.__closure__ or ()):
            with contextlib.suppress(ValueError):  # the cell is empty
                yield f"{name}.<{word}>", cell.cell_contents
    elif isinstance(found, functools.partial):
        yield from ((f"{name}.<partial>", each) for each in (found.func, *found.args, *found.keywords.values()))
    elif isinstance(found, types.MethodType):
        yield from ((name.rpartition(".")[0], found.__self__), (name, found.__func__))
    elif isinstance(found, (list, tuple, dict)):
        parts = found.items() if isinstance(found, dict) else enumerate(found)
        yield from ((f"{name}[{key!r}]", part) for key, part in parts)
    elif isinstance(found, types.BuiltinFunctionType):  # such as `apply`, which is bound to its class
        yield name.rpartition(".")[0], found.__self__
    elif callable(found) and not isinstance(found, type):
        yield from ((f"{name}.{key}", part) for key, part in getattr(found, "__dict__", {}).items())
        yield name, type(found).__call__


def reached_from(function: Any, name: str) -> Iterator[tuple[str, Any]]:
    """The objects that it names, the nearest first, each with its dotted name. A framework's own are not entered."""
    queue, seen = [(name, function)], {id(function)}
    for place, (dotted, found) in enumerate(queue):
        yield dotted, found
        file = found.__code__.co_filename if isinstance(found, types.FunctionType) else ""
        is_standard = file.startswith(sysconfig.get_path("stdlib")) and "-packages" not in file
        if place < _MOST_OBJECTS and not _framework_of_object(found) and not is_standard:
            for each in _used_by(found, dotted):
                if id(each[1]) not in seen:
                    seen.add(id(each[1]))
                    queue.append(each)


def frameworks_of(function: Any) -> list[str]:
    """Those that its code names, the nearest first, and NumPy last, since every framework's code uses that too."""
    named = dict.fromkeys(_framework_of_object(found) for _, found in reached_from(function, ""))
    return sorted(filter(None, named), key="numpy".__eq__)


def frameworks_beside(module: str) -> list[str]:
    named = map(_framework_of_object, vars(sys.modules[module]).values())
    return list(dict.fromkeys(name for name in named if name and name != "numpy"))


def positional_names(function: Any) -> list[str]:
    for method in ("forward", "call"):  # a module's `__call__` takes anything
        if not inspect.isroutine(function) and inspect.ismethod(getattr(function, method, None)):
            function = getattr(function, method)
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]


def shown(name: str, choice: Any) -> str:
    """One of a default's choices, as the same text in every process."""
    if name == "dtype" and (dtype := _DTYPE.search(str(choice))):
        return dtype[1]
    return str(getattr(choice, "__name__", None) or re.sub(r" at 0x\w+", "", repr(choice)))


def choices_of(name: str, default: tuple[Any, ...]) -> list[str]:
    """Those that read alike, as lambdas do, are numbered."""
    texts = [shown(name, each) for each in default]
    alike = [text in texts[:place] and default[place] not in default[:place] for place, text in enumerate(texts)]
    return [f"{text} (number {place + 1})" if alike[place] else text for place, text in enumerate(texts)]


def parameters_of(maker: Any) -> dict[str, dict[str, Any]]:
    """What to draw. One with neither a `range` nor `choices` has no default."""
    drawn: dict[str, dict[str, Any]] = {}
    for name, parameter in inspect.signature(maker).parameters.items():
        default = parameter.default
        if isinstance(default, range):
            drawn[name] = {"range": (default.start, default.stop, default.step)}
        elif isinstance(default, tuple):
            drawn[name] = {"choices": choices_of(name, default)}
        elif default is parameter.empty and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            drawn[name] = {}
    return drawn
