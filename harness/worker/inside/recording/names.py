"""The name by which a script can reach a framework's function, class or constant."""

from __future__ import annotations

import functools
import sys
import types
from typing import Any

_ROOTS = {"torch": "torch", "jax": "jax", "tf": "tensorflow"}
_SHORT = {"torch.nn.functional.": "F.", "jax.numpy.": "jnp.", "tensorflow.": "tf."}
# Searched for what was imported by its bare name. An earlier one is preferred.
_USUAL = {
    "torch": ". nn.functional linalg fft special func autograd autograd.forward_ad utils.checkpoint",
    "jax": "numpy lax nn . numpy.linalg numpy.fft random ops scipy.special sharding tree tree_util",
    "tf": ". math nn linalg signal image random nest",
}


def _resolved(dotted: str) -> Any:
    root, *parts = dotted.split(".")
    return functools.reduce(lambda found, name: getattr(found, name, None), parts, sys.modules.get(root))


def _is_public(dotted: str) -> bool:
    return "._" not in dotted


class Names:
    def __init__(self, framework: str) -> None:
        self.root = _ROOTS[framework]
        self._reached: dict[int, tuple[Any, str]] = {}  # as the user's code reached each, so its spelling is kept
        self._usual: dict[int, str] = {}
        for inner in reversed(_USUAL[framework].split()):
            dotted = f"{self.root}.{inner}".rstrip(".")
            members = getattr(_resolved(dotted), "__dict__", {})
            self._usual.update({id(x): f"{dotted}.{name}" for name, x in reversed(members.items()) if name[0] != "_"})

    def owns(self, found: Any) -> bool:
        return str(getattr(found, "__module__", "")).partition(".")[0] == self.root

    def _by_its_own_name(self, found: Any) -> str | None:
        if isinstance(found, types.ModuleType):
            dotted = found.__name__.replace("._api.v2", "")
            return dotted if dotted.partition(".")[0] == self.root and _resolved(dotted) is found else None
        if not (self.owns(found) and isinstance(name := getattr(found, "__name__", None), str)):
            return None
        parts = found.__module__.split(".")
        places = (".".join([*parts[:length], name]) for length in range(1, len(parts) + 1))
        return next((dotted for dotted in places if _resolved(dotted) is found), None)

    def full(self, found: Any) -> str | None:
        reached = self._reached.get(id(found), (None, ""))[1]
        if isinstance(found, types.ModuleType) and not reached:
            return self._by_its_own_name(found)
        if reached and _is_public(reached):
            return reached
        return self._usual.get(id(found)) or reached or self._by_its_own_name(found)

    def note(self, owner: Any, name: str, found: Any) -> None:
        """That `found` is `owner.name`."""
        is_a_namespace = isinstance(owner, (types.ModuleType, type)) or id(owner) in self._reached
        if is_a_namespace and (dotted := self.full(owner)):
            self._reached[id(found)] = found, f"{dotted}.{name}"

    def short(self, found: Any) -> str | None:
        dotted = self.full(found)
        for long, short in _SHORT.items():
            if dotted and dotted.startswith(long):
                return short + dotted[len(long) :]
        return dotted


def import_for(dotted: str) -> str:
    """For a name in a part of the framework that its own import may leave out."""
    parts = dotted.split(".")[:-1]
    if parts[:2] == ["torch", "ops"] or not any(each in ("experimental", "utils") or each[0] == "_" for each in parts):
        return ""
    modules = (".".join(parts[:length]) for length in range(len(parts), 1, -1))
    return next((f"import {module}" for module in modules if module in sys.modules), "")
