"""Try several of a reducer's candidates in one compilation, where most of them are expected to pass."""

import contextlib
from collections.abc import Iterator, Sequence

from harness.backends.backend import Switch
from harness.backends.site import Target
from harness.check.case import check_case
from harness.worker.pool import WorkerPool
from oracles.case import Case
from oracles.errors import InvalidCaseError
from oracles.rewrite import packed, packed_name

_MOST = 6  # a compilation's time grows faster than its size, and a reduction waits only so long for one
_FEWEST = 3


def _wrong_in_one(pool: WorkerPool, target: Target, switch: Switch | None, cases: Sequence[Case]) -> set[int]:
    """The places of those that give a wrong result. None of them, if the pack gives no answer."""
    with contextlib.suppress(InvalidCaseError):  # together they may be past a cap
        names = [found.name or "" for found in check_case(pool, packed(cases), target, switch, quickly=True).mismatches]
        if all(names):  # an error does not say whose it is
            return {at for at in range(len(cases)) if any(name.startswith(packed_name(at, "")) for name in names)}
    return set()


def passing_together(
    pool: WorkerPool, target: Target, switch: Switch | None, failing: Case, candidates: Sequence[Case]
) -> Iterator[Case]:
    """Those that are seen to pass. Neighbours can hide a bug, so that counts only where `failing` still fails."""
    # A bug of a later call depends on what is compiled again, which the neighbours would change.
    alike = [each for each in candidates if each.settings == failing.settings] if len(failing.calls) == 1 else []
    for start in range(0, len(alike), _MOST):
        if len(some := alike[start : start + _MOST]) < _FEWEST:
            return
        if 0 not in (wrong := _wrong_in_one(pool, target, switch, [failing, *some])):
            return
        yield from (each for place, each in enumerate(some, 1) if place not in wrong)
