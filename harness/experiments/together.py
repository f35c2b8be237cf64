"""Try several of a reducer's candidates in one compilation, where most of them are expected to pass."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.backends.backend import Switch
from harness.backends.site import Target
from harness.check.case import check_case
from harness.worker.pool import WorkerPool
from oracles.case import Case
from oracles.errors import InvalidCaseError
from oracles.ops.misuse import Misuse
from oracles.rewrite import packed, packed_name

_MOST = 6  # a compilation's time grows faster than its size, and a reduction waits only so long for one
_FEWEST = 3


def _passing_in_one(pool: WorkerPool, target: Target, switch: Switch | None, cases: Sequence[Case]) -> list[Case]:
    with contextlib.suppress(InvalidCaseError):  # together they may be past a cap
        verdict = check_case(pool, packed(cases), target, switch)
        names = [found.name or "" for found in verdict.mismatches]
        if not verdict.limit and all(names):  # an error does not say whose it is
            prefixes = (packed_name(place, "") for place in range(len(cases)))
            pairs = zip(cases, prefixes, strict=True)
            return [case for case, prefix in pairs if not any(name.startswith(prefix) for name in names)]
    return []


def passing_together(pool: WorkerPool, target: Target, switch: Switch | None, cases: Sequence[Case]) -> Iterator[Case]:
    """Those that are seen to pass. Any other may fail, and has to be tried by itself."""
    alike = defaultdict(list)
    for case in cases:
        # A bug of a later call depends on what is compiled again, which the neighbours would change.
        if len(case.calls) == 1 and not any(isinstance(step, Misuse) for step in case.program.steps):
            alike[case.settings].append(case)
    for same_settings in alike.values():
        for start in range(0, len(same_settings), _MOST):
            if len(some := same_settings[start : start + _MOST]) >= _FEWEST:
                yield from _passing_in_one(pool, target, switch, some)
