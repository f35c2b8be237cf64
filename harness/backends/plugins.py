"""Frameworks and modes of other packages. A mistake in one is named here, or it would pass for the framework's bug."""

import ast
import difflib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from itertools import takewhile
from typing import TypeVar

from harness.backends.backend import Backend
from harness.backends.mode import Mode
from harness.backends.site import Target
from oracles.case import Settings
from oracles.errors import InputError
from oracles.tensor_type import TensorType

_Kind = TypeVar("_Kind")
_NAME = re.compile(r"[a-z][a-z0-9_]*")


class _MistakeError(Exception):
    pass


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise _MistakeError(complaint)


@contextmanager
def _naming(point: EntryPoint) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        reason = error if isinstance(error, _MistakeError) else f"{type(error).__name__}: {error}"
        package = f" of {point.dist.name}" if point.dist else ""
        raise InputError(f"plug-in {point.value}{package}: {reason}; see docs/extending.md") from None


def _subclass(given: object, base: type[_Kind], other: type) -> type[_Kind]:
    """A member that nothing reads would be ignored without a word, so one that looks like a slip is refused."""
    if not (isinstance(given, type) and issubclass(given, base)):
        raise _MistakeError(f"{getattr(given, '__name__', given)} must be a subclass of {base.__name__}")
    members, others = ({*dir(kind), *kind.__annotations__} for kind in (base, other))
    for name in (name for name in dir(given) if name not in members and not name.startswith("_")):
        _require(name not in others, f"`{name}` belongs to a {other.__name__}, not to a {base.__name__}")
        for close in difflib.get_close_matches(name, members, n=1, cutoff=0.85):
            raise _MistakeError(f"{given.__name__} has `{name}`, which nothing reads; did you mean `{close}`?")
    return given


def _require_python(source: object, what: str, form: str = "exec") -> None:
    _require(isinstance(source, str), f"{what} must be source text, and is {source!r}")
    try:
        ast.parse(str(source), mode=form)
    except SyntaxError as error:
        advice = 'one expression, such as f"jit({function})"; definitions go in `helpers`'
        raise _MistakeError(f"{what} must be {advice if form == 'eval' else f'Python: {error}'}") from None


def _check_mode(backend: Backend, name: str) -> None:
    _require(_NAME.fullmatch(name), f"{name!r} cannot be a mode's name: use lower-case letters, digits and `_`")
    kind = _subclass(backend.modes[name], Mode, Backend)
    earlier = takewhile(lambda other: other != name, backend.modes)
    _require(kind.builds_on in ("", *earlier), f"{name} builds on {kind.builds_on!r}, which is no mode before it")
    _require(kind.proof or not kind.compiled, f"{name} is compiled, so it needs a `proof` that fails if it ran eagerly")
    devices = [device for device in backend.devices if device in kind.devices]
    _require(devices and {*devices} <= {"cpu", "gpu"}, f'the `devices` of {name} must be ("cpu",), ("gpu",) or both')
    for device in devices:
        mode, inputs = backend.mode(Target(backend.name, device, name)), [[TensorType("float32", (2,))]]
        prelude, wrapped = backend.prelude(device, Settings()), mode.wrap("given", Settings(), inputs)
        _require_python(prelude, "`prelude`")
        _require_python(mode.prelude(Settings()), f"the `prelude` of {name}")
        _require_python(mode.helpers(Settings(), inputs), f"the `helpers` of {name}")
        _require_python(wrapped, f"what {name}'s `wrap` gives", "eval")
        _require(re.search(r"\bgiven\b", wrapped), f"{name}'s `wrap` leaves out the function that it is given")
        for function in ("to_tensor", "to_numpy", "dtype_of", *["address_of"] * backend.has_views):
            _require(re.search(rf"\b{function}\b", prelude), f"`prelude` must define `{function}`")


def _backend(given: object, taken: Mapping[str, Backend]) -> Backend:
    kind = _subclass(given, Backend, Mode)
    for member in ("name", "title", "module", "modes", "spellings"):
        _require(getattr(kind, member, None), f"{kind.__name__} needs `{member}`")
    _require(_NAME.fullmatch(kind.name), f"{kind.name!r} cannot be a `name`: use lower-case letters, digits and `_`")
    _require(kind.name not in taken, f"there is a {kind.name} already; add a mode to it under tensorparity.modes")
    _require(isinstance(kind.modes, Mapping), '`modes` must be a dict, such as {"eager": Mode}')
    backend = kind()
    for name in backend.modes:
        _check_mode(backend, name)
    return backend


def with_plugins(built_in: Mapping[str, Backend]) -> dict[str, Backend]:
    backends = dict(built_in)
    for point in entry_points(group="tensorparity.backends"):
        with _naming(point):
            backend = _backend(point.load(), backends)
            backends[backend.name] = backend
    for point in entry_points(group="tensorparity.modes"):
        with _naming(point):
            framework, _, name = point.name.partition(".")
            form = f"write FRAMEWORK.MODE, with one of {', '.join(backends)}"
            _require(framework in backends and name, f"its entry point is named {point.name}; {form}")
            backend = backends[framework]
            _require(name not in backend.modes, f"{framework} has a mode {name} already")
            backend.modes = {**backend.modes, name: point.load()}
            _check_mode(backend, name)
    return backends
