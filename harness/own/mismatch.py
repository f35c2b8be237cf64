"""A mismatch that a user's function is to blame for."""

from dataclasses import dataclass

from harness.own.frameworks import Variation
from oracles.verdict import Mismatch


@dataclass(frozen=True, eq=False)
class OwnMismatch(Mismatch):
    functions: tuple[str, ...] = ()  # those that the program calls, as MODULE:NAME
    variation: Variation | None = None  # if it is right when run plainly
