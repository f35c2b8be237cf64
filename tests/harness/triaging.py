"""Triage in this process, on the real frameworks."""

import contextlib

import pytest

from harness.backends.targets import parse_target
from harness.campaign import one_case
from harness.check.case import check_case
from harness.experiments.sample import sample_of, separate_mismatches
from harness.triage.grouping import group
from harness.triage.past import Past
from harness.triage.shipped import shipped_known
from harness.triage.statuses import assign_statuses
from harness.triage.trails import Observations
from harness.worker.pool import WorkerPool
from tests.reports.sample_runs import ran, run_with

KNOWN = shipped_known()
SHIPPED_CASES = {known.issue.case: known.case for known in KNOWN}


@contextlib.contextmanager
def pool_with(variables):
    with pytest.MonkeyPatch.context() as patch, WorkerPool() as pool:
        for name, value in variables.items():
            patch.setenv(name, value)
        yield pool


def met(pool, case, target):
    """What an explorer would bring back."""
    target = parse_target(target)
    found = separate_mismatches(case, check_case(pool, case, target))
    assert found
    return [sample_of("explored", case, target, mismatch) for mismatch in found]


def triaged(pool, samples, known=KNOWN, remembered=()):
    return one_case.triaged(pool, samples, known, remembered)


def run_of(triage, observations=None):
    given = triage.observations if observations is None else Observations(observations)
    grouping = group(given, triage.known, triage.remembered, triage.versions)
    run = run_with(*(each.finding for each in grouping.groups), targets={name: ran() for name in triage.versions})
    assign_statuses(run, Past())
    return run


def verdicts(triage):
    """Each finding's kind, with its known issue or else its status."""
    findings = run_of(triage).findings
    return sorted((each.kind, each.known.id if each.status == "known" else each.status) for each in findings)
