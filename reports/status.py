"""Decide what is new, ongoing, returned, known, fixed or unverified."""

from reports.finding import Finding, Status
from reports.past import Past
from reports.run import Run

# Enough for a trend, and `run.json` does not grow with the history.
_NIGHTS_KEPT = 90
_LOST = "cannot run now, but ran on"


def is_lost_target(problem: str, target: str) -> bool:
    return problem.startswith(f"{target} {_LOST} ")


def _failed_tonight(finding: Finding, target: str) -> bool:
    evidence = finding.by_target[target]
    # A mismatch that was met tonight, and never recurred or was not tried again, is certainly not fixed.
    never_recurred = not any(other.reproduced for other in finding.by_target.values())
    unchallenged = never_recurred or (target == finding.targets[0] and not evidence.tried)
    return evidence.reproduced > 0 or (finding.origin != "history" and finding.hits > 0 and unchallenged)


def status_on(finding: Finding, target: str, *, passed_enough: bool) -> Status:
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
        evidence.status = status_on(finding, target, passed_enough=evidence.status == "fixed")
    finding.settle_status()


def _report_lost_targets(run: Run, past: Past) -> None:
    last_ran = {name: night.started for night in past.nights for name in night.versions}
    for name, target in run.targets.items():
        reported = any(is_lost_target(problem, name) for problem in run.problems)
        if target.status != "ran" and name in last_ran and not reported:
            run.problems.append(f"{name} {_LOST} {last_ran[name]:%Y-%m-%d}: {target.reason or target.status}")


def assign_statuses(run: Run, past: Past) -> None:
    """Set every status in `run`, fill `run.earlier`, and add a problem for each target that has been lost."""
    for finding in run.findings:
        for target, evidence in finding.by_target.items():
            evidence.before, needed = past.standing(finding.id, target)
            evidence.status = status_on(finding, target, passed_enough=evidence.tried >= needed)
        finding.settle_status()
    run.earlier = past.nights[-_NIGHTS_KEPT:]
    _report_lost_targets(run, past)
