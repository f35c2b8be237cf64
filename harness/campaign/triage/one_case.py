"""Triage of single cases in this process, for callers that have no campaign."""

from collections.abc import Sequence

from harness.backends.site import Target
from harness.campaign.triage.queue import Triage
from harness.experiments.rerun import Replay
from harness.worker.pool import WorkerPool
from oracles.case import Case
from reports.finding import Finding
from reports.known import Known


def answer_all(pool: WorkerPool, triage: Triage) -> None:
    while True:
        triage.regroup()
        if not (step := next(triage.steps(), None)):
            return
        triage.started(step.key)
        triage.add(list(step.task.run(pool)))
        triage.ended(step.key)


def findings_of(pool: WorkerPool, case: Case, target: Target, known: Sequence[Known]) -> list[Finding]:
    """What a run would make of it as one of the user's own cases. Their statuses are not set."""
    triage = Triage(known, {}, {str(target): pool.facts(target)["version"]})
    triage.add(Replay("own-case", f"{target.framework}-case", case, target).run(pool))
    answer_all(pool, triage)
    return [group.finding for group in triage.grouping.groups]
