"""Decide what is new, ongoing, returned, known, fixed or unverified."""

from pathlib import Path

from harness.triage.past import Past
from reports.finding import Finding, Status
from reports.folder import load_run
from reports.run import Run

# Enough for a trend, and `run.json` does not grow with the history.
_NIGHTS_KEPT = 90


def _failed_tonight(finding: Finding, target: str) -> bool:
    evidence = finding.by_target[target]
    if evidence.reproduced:
        return True
    # No replay failed here. A mismatch that the search met tonight still counts, if it failed again on no target
    # (it is then flaky, not fixed), or if this is where it was met and it was not replayed.
    met_tonight = finding.origin != "history" and finding.hits > 0
    never_recurred = not any(other.reproduced for other in finding.by_target.values())
    return met_tonight and (never_recurred or (target == finding.targets[0] and not evidence.tried))


def _status_on(finding: Finding, target: str, *, passed_enough: bool) -> Status:
    evidence = finding.by_target[target]
    if finding.change == "fixed":
        return "fixed" if evidence.tried else "unverified"
    if not _failed_tonight(finding, target):
        return "fixed" if passed_enough else "unverified"
    if finding.change == "regressed":  # however long it has been known
        return "returned" if evidence.before == "fixed" else "new"
    if finding.change == "unchanged":
        return "ongoing"
    if finding.known and target in finding.known.targets:
        return "known"
    if evidence.before == "open":
        return "ongoing"
    if not finding.settled:
        return "unsettled"
    return "returned" if evidence.before == "fixed" else "new"


def restate(finding: Finding) -> None:
    """Set its statuses without a history. What it already says of earlier nights still holds."""
    for target, evidence in finding.by_target.items():
        evidence.status = _status_on(finding, target, passed_enough=evidence.status == "fixed")
    finding.settle_status()


def load_with_statuses(path: Path) -> Run:
    """A killed run of format 1 has findings that were saved before they were given a status."""
    run = load_run(path)
    if run.state == "running":
        for finding in run.findings:
            restate(finding)
    return run


def assign_statuses(run: Run, past: Past) -> None:
    """Set every status in `run`, fill `run.earlier`, and add a problem for each target that has been lost."""
    for finding in run.findings:
        for target, evidence in finding.by_target.items():
            evidence.before, needed = past.standing(finding.id, target)
            evidence.status = _status_on(finding, target, passed_enough=evidence.tried >= needed)
        finding.settle_status()
    run.earlier = past.nights[-_NIGHTS_KEPT:]
    last_ran = {name: night.started.date() for night in past.nights for name in night.versions}
    run.lost |= {name: last_ran[name] for name in run.targets.keys() - run.versions() if name in last_ran}
    run.report_absences()
