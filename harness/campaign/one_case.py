"""Triage of single cases in this process, for callers that have no campaign."""

from collections.abc import Iterable, Sequence

from harness.backends.site import Target
from harness.campaign.queue import Triage
from harness.experiments.rerun import Replay
from harness.experiments.sample import Sample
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


def triaged(
    pool: WorkerPool, samples: Sequence[Sample], known: Sequence[Known], remembered: Iterable[Finding] = ()
) -> Triage:
    versions = {str(sample.target): pool.facts(sample.target)["version"] for sample in samples}
    triage = Triage(known, {finding.id: finding for finding in remembered}, versions)
    for sample in samples:  # one at a time, as a run meets them
        triage.add([sample])
        answer_all(pool, triage)
    return triage


def findings_of(pool: WorkerPool, case: Case, target: Target, known: Sequence[Known]) -> list[Finding]:
    """What a run would make of it as one of the user's own cases. Their statuses are not set."""
    triage = Triage(known, {}, {str(target): pool.facts(target)["version"]})
    triage.add(Replay("own-case", f"{target.framework}-case", case, target).run(pool))
    answer_all(pool, triage)
    return [group.finding for group in triage.grouping.groups]
