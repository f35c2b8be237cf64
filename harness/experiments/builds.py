"""Two builds on one case: whether a mismatch is worse than what the other build does."""

from harness.backends.backend import Switch
from harness.backends.site import Target
from harness.check import Verdict, check_case
from harness.worker.pool import WorkerPool
from oracles.case import Case
from oracles.verdict import Mismatch


def badness(mismatch: Mismatch) -> int:
    """An error is better than a wrong result, which is better than a lost process."""
    return {"exception": 1, "crash": 3, "hang": 3}.get(mismatch.kind, 2)


def is_worse(mismatch: Mismatch, other: Verdict) -> bool:
    """Another value that both builds get wrong does not excuse it. A build that lacks the function is no better."""
    rivals = [found for found in other.mismatches if not (found.name and mismatch.name) or found.name == mismatch.name]
    return not other.limit and all(badness(found) < badness(mismatch) for found in rivals)


def own_mismatches(pool: WorkerPool, case: Case, target: Target, switch: Switch | None = None) -> list[Mismatch]:
    """The case's mismatches. In a comparison, only those in which this build is worse than the other."""
    found = check_case(pool, case, target, switch).mismatches
    if not (found and pool.other):
        return found
    other = check_case(pool.other, case, target, switch)
    return [mismatch for mismatch in found if is_worse(mismatch, other)]
