"""Show each known issue once.

A case from `--cases` or the history keeps its own id when triage files it under a known issue, so that the history
can follow it. A run can therefore have several findings for one issue.
"""

from collections import defaultdict

from reports.finding import STATUSES, Finding
from reports.run import Run


def one_row_each(run: Run) -> list[list[Finding]]:
    """The findings that share a row of a report, the one to show first."""
    rows: defaultdict[object, list[Finding]] = defaultdict(list)
    for finding in run.findings:
        # With another verdict, such as "new" on a target that the issue does not name, it may be another bug.
        explained = finding.verdict in ("known", "regressed", "fixed")
        rows[(finding.known.id, finding.verdict) if finding.known and explained else finding.id].append(finding)
    return [sorted(row, key=_best_first) for row in rows.values()]


def _best_first(finding: Finding) -> tuple[bool, bool, int]:
    return bool(finding.known and finding.id != finding.known.id), not finding.reduced, finding.operations


def _as_one(row: list[Finding]) -> Finding:
    evidence = [pair for finding in row for pair in finding.by_target.items()]
    # On a target that several have, the most urgent status is written last, and so stays.
    urgent_last = sorted(evidence, key=lambda pair: (-STATUSES.index(pair[1].status), pair[1].before == "open"))
    totals = {
        "targets": list(dict.fromkeys(name for finding in row for name in finding.targets)),
        "hits": sum(finding.hits for finding in row),
        "by_target": dict(evidence) | dict(urgent_last),
    }
    return row[0].model_copy(update=totals)


def without_repeats(run: Run) -> Run:
    return run.model_copy(update={"findings": list(map(_as_one, one_row_each(run)))})
