"""Findings that are one known issue. A stored case keeps its own id when it is filed under an entry."""

from collections import defaultdict
from collections.abc import Sequence

from reports.finding import STATUSES, Evidence, Finding
from reports.run import Run
from reports.totals import quality

# In any other state the entry does not explain all of a finding, which may then be another bug.
_EXPLAINED = ("known", "regressed", "fixed")


def _groups(run: Run) -> list[list[Finding]]:
    """The one to show comes first in each."""
    groups: defaultdict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for finding in run.findings:
        if finding.known and finding.verdict in _EXPLAINED:
            groups[finding.known.id, finding.verdict].append(finding)
        else:
            groups[(finding.id,)].append(finding)
    return [
        sorted(group, key=lambda each: (each.id == key[0], quality(each)), reverse=True)
        for key, group in groups.items()
    ]


def _urgency(evidence: Evidence) -> tuple[int, bool]:
    return STATUSES.index(evidence.status), evidence.before != "open"


def _as_one(group: Sequence[Finding]) -> Finding:
    names = dict.fromkeys(name for each in group for name in each.by_target)
    joined = {
        "targets": list(dict.fromkeys(name for each in group for name in each.targets)),
        "hits": sum(each.hits for each in group),
        "by_target": {
            name: min((each.by_target[name] for each in group if name in each.by_target), key=_urgency)
            for name in names
        },
    }
    return group[0].model_copy(update=joined)


def without_repeats(run: Run) -> Run:
    """The run as people are shown it, with each known issue once."""
    return run.model_copy(update={"findings": list(map(_as_one, _groups(run)))})


def repeats(run: Run) -> dict[str, list[str]]:
    """By the id of each finding that is shown, the ids of those that it stands for."""
    return {shown.id: [each.id for each in rest] for shown, *rest in _groups(run)}
