"""The table that gives each operation its meaning. The family modules fill it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from oracles.ops import OPERATIONS
from oracles.ops.base import Op
from oracles.reference.estimate import Estimate

Args = Sequence[Estimate]
Function = Callable[[Args], Estimate]
Kind = TypeVar("Kind", bound=Op)
Rule = Callable[[Kind, Args], Estimate]

RULES: dict[str, Rule[Any]] = {}


def rule(kind: type[Kind]) -> Callable[[Rule[Kind]], Rule[Kind]]:
    """Register a function as the meaning of `kind` and of its subclasses."""

    def register(function: Rule[Kind]) -> Rule[Kind]:
        RULES.update({name: function for name, known in OPERATIONS.items() if issubclass(known, kind)})
        return function

    return register
