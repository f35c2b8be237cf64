"""Name the one pattern, pass or lowering behind a failure, once a mode's switches have been tried."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from harness.backends.backend import Switch
from harness.backends.mode import Mode, Parts

MOST_TRIES = 16  # each is a compilation


class Tried(NamedTuple):
    """One run of whatever fails, with a switch."""

    passes: bool
    notes: Collection[str]  # also of a run that raised
    fails_otherwise: bool = False  # the switch brought a failure of its own, which says nothing about the first


class _Search:
    def __init__(
        self, parts: Parts, cures: Collection[str], tried: Callable[[Switch], Tried], used: Collection[str]
    ) -> None:
        self.parts, self.cures, self.tried, self.used = parts, cures, tried, used
        self.tries_left = MOST_TRIES - 1

    def _without(self, names: list[str], group: int) -> tuple[list[str], Tried]:
        """Also turns off the parts that take the place of these, as a second pattern does that has the same flaw."""
        self.tries_left -= 1
        run = self.tried(self.parts.without(names))
        stand_ins = self.parts.suspects(set(run.notes).difference(self.used, names), self.cures)[group]
        if stand_ins and self.tries_left and not (run.passes or run.fails_otherwise):
            return self._without(names + stand_ins, group)
        return names, run

    def cure_among(self, names: list[str], group: int, suspected: bool = False) -> list[str]:
        """By halves. `suspected` names are what is left of some that cure, so only their halves are tried."""
        if not names or not self.tries_left:
            return []
        cures = suspected
        if len(names) == 1 or not suspected:
            off, run = self._without(names, group)
            # A pass is luck if nothing was compiled, or if a part was still used.
            cures = run.passes and self.parts.compiled in run.notes and set(off).isdisjoint(run.notes)
            if len(names) == 1:
                return off if cures else []
            if not (run.passes or run.fails_otherwise):
                return []
        half = len(names) // 2
        return self.cure_among(names[:half], group) or self.cure_among(names[half:], group, suspected=cures)


def finer_cures(mode: Mode, cures: Collection[str], tried: Callable[[Switch], Tried]) -> dict[str, Switch]:
    """The first part that is found to cure it, by its name in words; or nothing.

    `cures` are the names of those of the mode's switches that cure it. `tried` runs it, then the mode's `cleanup`.
    """
    if not (parts := mode.parts):
        return {}
    watched = tried(parts.without(()))
    if watched.passes or watched.fails_otherwise:
        return {}
    search = _Search(parts, cures, tried, watched.notes)
    for group, names in enumerate(parts.suspects(watched.notes, cures)):
        if off := search.cure_among(names, group):
            return {" together with ".join(off): parts.without(off)}
    return {}
