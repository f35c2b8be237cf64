"""What a worker is asked. Each request is a function's name and its arguments."""

from __future__ import annotations

import builtins
import functools
import importlib
import inspect
import itertools
import pickle
import random
import sys
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np

from . import naming
from .noise import Noise
from .recording.session import Session
from .shake_inputs import InputShaker
from .side import Given, How, Side, UnsupportedError, Values, Wrap, side_of_tensor
from .traced import Traced
from .trees import Slot, leaves, mapped, tuples_in

Named = tuple[str, str, str]  # a module, a name in it, and the folder in which to look first
_SIDES = {"torch": "torch_side.Torch", "jax": "jax_side.Jax", "tf": "tf_side.TensorFlow", "mlx": "mlx_side.Mlx"}
_PACKAGES = ("torch", "jax", "tensorflow", "mlx")
_SEEDERS: dict[str, Callable[[Any, int], object]] = {
    "torch": lambda torch, seed: torch.manual_seed(seed),
    "tensorflow": lambda tf, seed: tf.random.set_seed(seed),
    "mlx": lambda _, seed: importlib.import_module("mlx.core").random.seed(seed),
}
_LEAST_RUNS = 3


class RaisedError(Exception):
    """The user's code raised its cause."""

    def __init__(self, stage: str, facts: dict[str, Any] | None = None) -> None:
        self.stage, self.facts = stage, facts or {}
        self.namespace: dict[str, Any] | None = None  # of the target's source, if it ran on one


def seed_all(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    for package in _SEEDERS.keys() & sys.modules.keys():
        _SEEDERS[package](sys.modules[package], seed)


def _seeding_import(name: str, *args: Any, usual: Any = builtins.__import__, **named: Any) -> Any:
    """A port may take its weights from a module of another framework, which is then imported only now."""
    package = name.partition(".")[0]
    is_new = package in _SEEDERS and package not in sys.modules
    module = usual(name, *args, **named)
    if is_new and package in sys.modules:
        _SEEDERS[package](sys.modules[package], 0)
    return module


@functools.cache
def side_named(framework: str) -> Side:
    if framework == "numpy":
        return Side()
    module, _, name = _SIDES[framework].partition(".")
    side: Side = getattr(importlib.import_module(f".{module}", __package__), name)()
    return side


@functools.cache
def callable_named(named: Named) -> Any:
    module, name, folder = named
    if folder not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    seed_all(0)  # so that weights which are drawn at import are the same in every worker
    try:
        with mock.patch.object(builtins, "__import__", _seeding_import):
            found = functools.reduce(getattr, name.split("."), importlib.import_module(module))
        if not callable(found):
            raise TypeError(f"{name} is a {type(found).__name__}, which cannot be called")
    except BaseException as error:
        raise RaisedError("import") from error
    return found


def load(named: Named) -> dict[str, Any]:
    callable_named(named)
    return {}


def look_at(named: Named, is_maker: bool) -> dict[str, Any]:
    function = callable_named(named)
    return {
        "frameworks": naming.frameworks_of(function),
        "beside": naming.frameworks_beside(named[0]),
        "packages": [name for name in _PACKAGES if name in sys.modules],
        "names": naming.positional_names(function),
        "parameters": naming.parameters_of(function) if is_maker else {},
        "is_class": isinstance(function, type),
        "has_64_bits": "jax" in sys.modules and bool(sys.modules["jax"].config.jax_enable_x64),
    }


def _chosen(maker: Any, side: Side, name: str, text: str) -> Any:
    default = inspect.signature(maker).parameters[name].default
    if not isinstance(default, tuple):
        return side.dtype_named(text)
    return default[naming.choices_of(name, default).index(text)]


def make(
    maker: Named, framework: str, sizes: dict[str, int], choices: dict[str, str], seed: int, names: list[str]
) -> Given:
    """The arguments as plain data: their `tensors` and `buffers`, and a `skeleton` of everything else."""
    function, side = callable_named(maker), side_named(framework)
    chosen = {name: _chosen(function, side, name, text) for name, text in choices.items()}
    seed_all(seed)
    try:
        with side.settings(choices.get("dtype", "")):
            made = function(**sizes, **chosen)
    except BaseException as error:
        raise RaisedError("call") from error
    form = "dict" if hasattr(made, "keys") else "tuple" if isinstance(made, (tuple, list)) else "one"
    spare = (f"argument{place}" for place in itertools.count(len(names)))
    parts = (
        dict(made) if form == "dict" else dict(zip(itertools.chain(names, spare), made if form == "tuple" else [made]))
    )
    found: dict[str, tuple[str, Any]] = {}
    others: dict[str, str] = {}
    opaque: list[str] = []

    def taken_out(path: str, leaf: Any) -> Any:
        if not (owner := side_of_tensor(leaf)):
            others[path] = naming.shown("", leaf)[:80]
            if not isinstance(leaf, type) and any(
                map(side_of_tensor, leaves(getattr(leaf, "__dict__", {}), "").values())
            ):
                opaque.append(f"`{path}`, a {type(leaf).__name__}")
            return leaf
        found[path] = owner, leaf
        return Slot(path)

    skeleton = {name: mapped(part, taken_out, name) for name, part in parts.items()}
    tensors, buffers = {}, {}
    for owner in {owner for owner, _ in found.values()}:
        held, more = side_named(owner).held({path: leaf for path, (its, leaf) in found.items() if its == owner})
        tensors.update({path: each | {"owner": owner} for path, each in held.items()})
        buffers.update(more)
    try:
        pickled = pickle.dumps(([], skeleton) if form == "dict" else (list(skeleton.values()), {}), protocol=4)
    except Exception as error:
        raise RaisedError("sending") from error
    tensors = {path: tensors[path] for path in found}
    for_people = {"others": others, "names": list(parts), "form": form, "opaque": opaque}
    for_people["tuples"] = [path for name, part in parts.items() for path in tuples_in(part, name)]
    for_people["texts"] = [name for name, choice in chosen.items() if isinstance(choice, str)]
    return {"skeleton": pickled, "tensors": tensors, "buffers": buffers, **for_people}


def _called(side: Side, function: Any, wrap: Wrap, given: Given, how: How, seed: int) -> dict[str, Any]:
    side.stage, side.facts = "", {}
    seed_all(seed)
    try:
        with side.settings(how.dtype):
            return {"values": side.read(side.call(function, wrap, given, how)), "facts": side.facts}
    except UnsupportedError:
        raise
    except BaseException as error:
        if not side.stage:
            raise
        raise RaisedError(side.stage, side.facts) from error


class _Case:
    """The state that the calls of one case share: the target's source, and whatever it has compiled."""

    current: _Case | None = None

    def __init__(self, side: Side, source: dict[str, str], dtype: str) -> None:
        self.side, self.source = side, source
        self.namespace: dict[str, Any] = {"np": np, "notes": set(), "__name__": "tensorparity_case"}
        with side.settings(dtype):
            exec(source["prelude"], self.namespace)

    def wrap(self, function: Any) -> Any:
        self.namespace["program"] = function
        exec(self.source["wrapping"], self.namespace)
        return self.namespace["run"]


def end_case() -> dict[str, Any]:
    case, _Case.current = _Case.current, None
    if case:
        case.side.wrapped.clear()
        case.namespace.setdefault("run", None)
        try:
            exec(case.source["cleanup"], case.namespace)
        except Exception:
            return {"spoiled": True}
    return {}


def observe(
    function: Named, framework: str, given: Given, how: dict[str, Any], source: dict[str, str], seed: int
) -> dict[str, Any]:
    """One call of the function under test."""
    called, side, asked = callable_named(function), side_named(framework), How(**how)
    case = _Case.current = _Case.current or _Case(side, source, asked.dtype)
    try:
        return _called(side, called, case.wrap, given, asked, seed)
    except RaisedError as raised:
        raised.namespace = case.namespace
        raise
    finally:
        side.facts["notes"] = case.namespace["notes"]


def _is_same(one: dict[str, Any], other: dict[str, Any]) -> bool:
    pairs = ((x, other[part].get(path, ("", None))[1]) for part in one for path, (_, x) in one[part].items())
    return all(np.shape(x) == np.shape(y) and bool(np.all((x == y) | (x != x))) for x, y in pairs)


def _deviation(centre: Any, shaken: Any) -> Any:
    """Infinite where they differ in more than size: in an integer, in being a number, or in shape."""
    centre = np.asarray(centre)
    if np.shape(shaken) != centre.shape:
        return np.full(centre.shape, np.inf)
    same = (shaken == centre) | ((shaken != shaken) & (centre != centre))
    apart = np.nan_to_num(np.abs(shaken - centre), nan=np.inf, posinf=np.inf) if centre.dtype.kind in "fc" else np.inf
    return np.where(same, 0.0, apart)


def _spread(shaker: Callable[[Noise], Values], given: Given, runs: range, seconds: float) -> dict[str, Any]:
    until, unshaken = time.monotonic() + seconds, Noise(0)
    centre = {part: {path: np.asarray(x) for path, x in each.items()} for part, each in shaker(unshaken).items()}
    for path, held in given["tensors"].items():  # most arguments are only read
        if path in centre.get("input", ()) and np.array_equal(centre["input"][path], held["values"]):
            del centre["input"][path]
    spread = {part: {path: np.zeros(x.shape) for path, x in each.items()} for part, each in centre.items()}
    for done, run in enumerate(runs):
        if done >= _LEAST_RUNS and time.monotonic() > until:
            break
        seed_all(run)
        shaken = shaker(Noise(run))
        for part, each in spread.items():
            for path, so_far in each.items():
                each[path] = np.asarray(np.maximum(so_far, _deviation(centre[part][path], shaken[part].get(path))))
    return {"centre": centre, "spread": spread, "largest_size": unshaken.largest_size}


def expect(
    reference: Named, framework: str, given: Given, how: dict[str, Any], runs: tuple[int, int], seconds: float
) -> dict[str, Any]:
    """The reference's own values, its `centre` in float64, and the `spread`: how far the shaken runs got from that."""
    function, side, asked = callable_named(reference), side_named(framework), How(**how)
    first, second = (_called(side, function, None, given, asked, seed) for seed in (1000 + runs[0], 2000 + runs[0]))
    if not _is_same(first["values"], second["values"]):
        return {"unsteady": True}
    with np.errstate(all="ignore"), side.settings(asked.dtype):
        try:
            return first | _spread(side.shaker(function, given, asked), given, range(*runs), seconds)
        except Exception as error:
            unreached = {"unreached": f"{type(error).__name__}: {error}"}
        try:
            return first | unreached | _spread(InputShaker(side, function, given, asked), given, range(*runs), seconds)
        except Exception as error:
            raise UnsupportedError(f"the reference refuses inputs that are off by one rounding: {error}") from None


def record(function: Named, framework: str, given: Given, how: dict[str, Any]) -> dict[str, Any]:
    """One eager call, as the statements that `recording.session` gives."""
    called, side, asked = callable_named(function), side_named(framework), How(**how)
    session = Session(called, side, framework, given["names"])
    try:
        if isinstance(side, Traced):  # under a derivative, no value could be read
            side.models(called, asked)  # they are sought from the function, and not from the session
            _called(side, session, None, given, asked._replace(gradient=""), 0)
        else:
            _called(side, called, lambda _: session, given, asked, 0)
    except RaisedError:
        if not session.recorded:  # otherwise it was the backward pass
            raise
    finally:
        side.wrapped.clear()
    return session.recorded
