"""One side of a check: how a framework's tensors are made and read, and its functions called. This one is NumPy's."""

from __future__ import annotations

import contextlib
import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Optional

import numpy as np

from .noise import FORMATS, Noise
from .trees import Slot, leaves, mapped, opened

Tensors = dict[str, Any]  # by path
Values = dict[str, Tensors]  # by part: "result", "input" as it is after the call, and "gradient"
Wrap = Optional[Callable[[Any], Any]]  # makes a callable run in the target's mode  # noqa: UP045
Given = dict[str, Any]  # what a maker made: see `requests.make`
GUARDS = ("framed", "fenced", "fenced_before")  # the layouts that move a tensor and keep its strides


class UnsupportedError(Exception):
    """This side cannot be given the call at all."""


class How(NamedTuple):
    """How a function is called, beside its arguments."""

    name: str  # dotted
    device: str = "cpu"
    dtype: str = ""  # to which its weights are converted
    layouts: dict[str, str] = {}
    new_tensors: str = ""  # the layout of what the function allocates
    gradient: str = ""
    outputs: list[str] | None = None  # to differentiate; None: all that can be
    shielded: bool = False  # the framework's own operators get copies of what they read
    with_weights: bool = False  # their gradients, and their values afterwards, are wanted too


def incoming(shape: Any, seed: int, broadcast: bool = False) -> Any:
    """A gradient for a result, in eighths so that every dtype holds it exactly."""
    if broadcast:
        return np.ones(tuple(shape))
    return np.asarray(np.round(np.random.RandomState(seed).standard_normal(tuple(shape)) * 8) / 8)


def seed_of(path: str) -> int:
    return zlib.crc32(path.encode()) % 1000


def arguments(given: Given, tensors: Tensors) -> tuple[list[Any], dict[str, Any]]:
    def filled(_: str, leaf: Any) -> Any:
        return tensors[leaf.path] if isinstance(leaf, Slot) else leaf

    positional, named = mapped(pickle.loads(given["skeleton"]), filled, "")
    return positional, named


def trained_paths(given: Given) -> list[str]:
    """Those that the maker has marked, or else all that hold floats."""
    tensors = given["tensors"]
    marked = [path for path in tensors if tensors[path]["marked"]]
    return marked or [path for path in tensors if tensors[path]["dtype"].startswith(("float", "bfloat"))]


class Side:
    narrowest = "float32"  # narrower floats are given to a function as this; "" if they are given as they are

    def __init__(self) -> None:
        self.stage = ""  # "call" or "backward", while the user's code runs
        self.facts: dict[str, Any] = {}  # about the last call, beside its values
        self.wrapped: dict[object, Any] = {}  # the callables that the calls of one case share

    def is_tensor(self, leaf: Any) -> bool:
        return isinstance(leaf, np.ndarray)

    def dtype_named(self, name: str) -> Any:
        if name != "bfloat16":
            return np.dtype(name).type
        try:
            return __import__("ml_dtypes").bfloat16
        except ImportError:
            raise UnsupportedError("NumPy has no bfloat16 without the package ml_dtypes") from None

    def dtype_of(self, tensor: Any) -> str:
        return str(tensor.dtype.name)

    def to_numpy(self, tensor: Any) -> Any:
        """Floats that NumPy lacks come as float32, which holds them exactly."""
        array = np.array(tensor)
        return array.astype(np.float32) if array.dtype.name.startswith(("bfloat", "float8")) else array

    def to_tensor(self, held: dict[str, Any]) -> Any:
        return held["values"].astype(np.float32) if held["dtype"] == "float16" else held["values"].copy()

    def held(self, tensors: Tensors) -> tuple[dict[str, dict[str, Any]], dict[str, dict[str, Any]]]:
        """A maker's tensors as plain data, and the buffers of those that are views."""
        return {
            path: {"dtype": self.dtype_of(tensor), "values": self.to_numpy(tensor), "marked": False}
            for path, tensor in tensors.items()
        }, {}

    @contextlib.contextmanager
    def settings(self, dtype: str) -> Iterator[None]:
        """Puts back what a target's prelude changes and the user's code can see."""
        yield

    def uncompiled(self) -> Any:
        """A context in which nothing is compiled, whatever the function asks for."""
        return contextlib.nullcontext()

    def results(self, returned: Any, how: How) -> Tensors:
        found = {path: leaf for path, leaf in leaves(returned, "result").items() if leaf is not None}
        if how.with_weights:  # another function's objects would have other attributes
            found = opened(found, self.is_tensor)
        kinds = (np.ndarray, np.generic, bool, int, float, complex)
        kept = {path: leaf for path, leaf in found.items() if self.is_tensor(leaf) or isinstance(leaf, kinds)}
        self.facts["opaque"] = [f"`{path}`, a {type(found[path]).__name__}" for path in found if path not in kept]
        return kept

    def arguments_after(self, given: Given, positional: list[Any], named: dict[str, Any]) -> Tensors:
        """A function may have put other tensors into a list or a dict."""
        parts = dict(zip(given["names"], positional)) | named
        return {path: x for name in parts for path, x in leaves(parts[name], name).items() if self.is_tensor(x)}

    def read(self, values: Values) -> dict[str, dict[str, tuple[str, Any]]]:
        """Each with its dtype, which for a Python number is empty."""

        def plain(leaf: Any) -> tuple[str, Any]:
            if self.is_tensor(leaf):
                return self.dtype_of(leaf), self.to_numpy(leaf)
            return (leaf.dtype.name if hasattr(leaf, "dtype") else ""), Side.to_numpy(self, leaf)

        return {part: {path: plain(leaf) for path, leaf in each.items()} for part, each in values.items()}

    def once(self, key: object, function: Any, wrap: Wrap) -> Any:
        """The function in the target's mode. Later calls of the case get the same one."""
        if wrap and key not in self.wrapped:
            self.wrapped[key] = wrap(function)
        return self.wrapped[key] if wrap else function

    def call(self, function: Any, wrap: Wrap, given: Given, how: How) -> Values:
        if how.gradient in ("dense", "strided", "broadcast"):
            raise UnsupportedError("NumPy has no gradients")
        tensors = {path: self.to_tensor(held) for path, held in given["tensors"].items()}
        positional, named = arguments(given, tensors)
        self.stage = "call"
        return {
            "result": self.results(function(*positional, **named), how),
            "input": self.arguments_after(given, positional, named),
        }

    def shaker(self, function: Any, given: Given, how: How) -> Callable[[Noise], Values]:
        """Gives the call's values as wide arrays, with each operation shaken. Either may raise, if it cannot."""
        raise NotImplementedError


def side_of_tensor(leaf: Any) -> str | None:
    for name, module, kinds in (
        ("torch", "torch", ("Tensor",)),
        ("jax", "jax", ("Array",)),
        ("tf", "tensorflow", ("Tensor", "Variable")),
        ("mlx", "mlx.core", ("array",)),
        ("numpy", "numpy", ("ndarray",)),
    ):
        if module in sys.modules and isinstance(leaf, tuple(getattr(sys.modules[module], kind) for kind in kinds)):
            return name
    return None


def is_float(dtype: str) -> bool:
    return dtype in FORMATS and "complex" not in dtype
