"""Two builds on one case: the mismatches that only one of them has."""

from harness.backends.backend import Switch
from harness.backends.site import Target
from harness.check.case import check_case
from harness.worker.judge import Verdict, is_worse, rivals_of
from harness.worker.pool import WorkerPool
from oracles.case import Case
from oracles.verdict import Mismatch


def is_a_change(pool: WorkerPool, mismatch: Mismatch, other: Verdict) -> bool:
    """For a mismatch on `pool`. Any worse symptom is a regression, but nothing is fixed while it still fails."""
    return is_worse(mismatch, other) and not (pool.is_old and rivals_of(mismatch, other))


def own_mismatches(pool: WorkerPool, case: Case, target: Target, switch: Switch | None = None) -> list[Mismatch]:
    """The case's mismatches. In a comparison, only those in which this build is worse than the other."""
    found = check_case(pool, case, target, switch, quickly=True).mismatches
    if not (found and pool.other):
        return found
    other = check_case(pool.other, case, target, switch, quickly=True)
    return [mismatch for mismatch in found if is_a_change(pool, mismatch, other)]
