"""The ways of searching a target: where the programs come from, and whether a cheap stage sees them first."""

from collections.abc import Collection
from typing import Literal, NamedTuple, get_args

from harness.backends import backends
from harness.backends.site import Target

Origin = Literal["drawn", "enumerated"]
Method = Literal["screening", "enumeration"]
METHODS: tuple[Method, ...] = get_args(Method)


class Way(NamedTuple):
    origin: Origin = "drawn"
    screened: bool = False

    def __str__(self) -> str:
        return f"{self.origin}, screened" if self.screened else self.origin

    def methods(self) -> set[Method]:
        uses: dict[Method, bool] = {
            "screening": self.screened,
            "enumeration": self.origin == "enumerated",
        }
        return {method for method, used in uses.items() if used}


DRAWN = Way()


def shares_of(target: Target, methods: Collection[Method]) -> dict[Way, float]:
    """Of the target's time, before any way has been rewarded."""
    backend, shares = backends()[target.framework], {DRAWN: 1.0}
    if backend.screen(target) and "screening" in methods:
        shares = {DRAWN: 1.0, Way("drawn", True): 0.8, Way("enumerated", True): 0.7}
    elif target.compiled and backend.has_views and not target.sharded:  # only then must a compiler track aliases
        shares[Way("enumerated")] = 0.35
    return {way: share for way, share in shares.items() if way.methods() <= set(methods)}
