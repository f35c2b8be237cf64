"""Nested arguments and results. A leaf is named by its path, which is the Python that reaches it: `cache['k'][0]`."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

_DEEPEST_OBJECT = 3  # a cache of two caches of layers


@dataclasses.dataclass(frozen=True)
class Slot:
    """Stands for a tensor, in arguments that travel without their tensors."""

    path: str


def mapped(tree: Any, visit: Callable[[str, Any], Any], path: str) -> Any:
    """The tree with `visit(path, leaf)` in place of each leaf."""
    if isinstance(tree, Mapping):
        return {key: mapped(part, visit, f"{path}[{key!r}]") for key, part in tree.items()}
    if isinstance(tree, (list, tuple)):
        parts = [mapped(part, visit, f"{path}[{place}]") for place, part in enumerate(tree)]
        return type(tree)(*parts) if hasattr(tree, "_fields") else parts if isinstance(tree, list) else tuple(parts)
    if dataclasses.is_dataclass(tree) and not isinstance(tree, (type, Slot)):
        changed = copy.copy(tree)
        for field in dataclasses.fields(tree):
            object.__setattr__(changed, field.name, mapped(getattr(tree, field.name), visit, f"{path}.{field.name}"))
        return changed
    return visit(path, tree)


def tuples_in(tree: Any, path: str) -> Iterator[str]:
    """The paths of its plain tuples, the outer ones first."""
    if type(tree) is tuple:
        yield path
    if isinstance(tree, (Mapping, list)) or type(tree) is tuple:
        for key, part in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
            yield from tuples_in(part, f"{path}[{key!r}]")


def leaves(tree: Any, path: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    mapped(tree, found.__setitem__, path)
    return found


def opened(found: dict[str, Any], is_tensor: Callable[[Any], bool], outer: tuple[int, ...] = ()) -> dict[str, Any]:
    """The leaves, with the tensors in its public attributes in place of an object that has some, such as a cache."""
    result = {}
    for path, leaf in found.items():
        inner: dict[str, Any] = {}
        is_near = len(outer) < _DEEPEST_OBJECT and id(leaf) not in outer
        if is_near and not (is_tensor(leaf) or callable(leaf) or isinstance(leaf, ModuleType)):
            for name, part in getattr(leaf, "__dict__", {}).items():
                if not name.startswith("_"):
                    inner |= opened(leaves(part, f"{path}.{name}"), is_tensor, (*outer, id(leaf)))
        result.update({place: x for place, x in inner.items() if is_tensor(x)} or {path: leaf})
    return result
