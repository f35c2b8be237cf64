"""The methods that a turn may add to plain drawing, and which of them suit a target."""

import enum

from harness.backends.site import Target
from harness.backends.targets import mode_of


class Method(enum.Flag):
    NONE = 0
    SCREENING = enum.auto()  # a cheap part of the compiler sees each program first
    ENUMERATION = enum.auto()  # copies, views and writes are wired in every way, and not by chance

    @property
    def stored_name(self) -> str:
        """Its key among the `ways` of a target in run.json."""
        origin = "enumerated" if Method.ENUMERATION in self else "drawn"
        return f"{origin}, screened" if Method.SCREENING in self else origin


def shares_of(target: Target, allowed: Method) -> dict[Method, float]:
    """How the target's time is divided at the start of a run."""
    mode, shares = mode_of(target), {Method.NONE: 1.0}
    if mode.screen and Method.SCREENING in allowed:
        shares |= {Method.ENUMERATION: 0.2, Method.SCREENING: 0.3, Method.SCREENING | Method.ENUMERATION: 0.2}
    elif mode.compiled and mode.backend.has_views and not mode.sharded:  # only then must a compiler track aliases
        shares[Method.ENUMERATION] = 0.35
    return {methods: share for methods, share in shares.items() if methods in allowed}
