"""A mismatch that a user's function is to blame for."""

from dataclasses import dataclass

from harness.own.frameworks import Variation
from harness.own.guards import Guard
from oracles.verdict import Mismatch


@dataclass(frozen=True, eq=False)
class OwnMismatch(Mismatch):
    functions: tuple[str, ...] = ()  # those that the program calls, as MODULE:NAME
    variation: Variation | None = None  # if it is right when run plainly
    guard: Guard | None = None  # likewise
    does: str = ""  # for a title, where the guard tells more than the kind does
