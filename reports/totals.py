"""Add up what several runs say about one target or one finding."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from reports.finding import STATUSES, Evidence, Finding
from reports.run import TargetRun, WayRun

_SUMMED = (
    "programs",
    "executions",
    "unsupported",
    "operations",
    "cpu_seconds",
    "framework_seconds",
    "explore_seconds",
    "triage_seconds",
    "old_seconds",
)
_SUMMED_BY_KEY = ("limits", "trimmed", "replaced", "coverage", "refused", "skipped")
_BEST_FIRST = ("ran", "failed", "unavailable")


def _sum_by_key(tallies: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for tally in tallies:
        total.update(tally)  # unlike `+`, this keeps the zeros, which mean "never ran"
    return dict(total)


def total_way(ways: Iterable[WayRun]) -> WayRun:
    return WayRun.model_validate(_sum_by_key(way.model_dump() for way in ways))


def ways_of(targets: Collection[TargetRun]) -> dict[str, WayRun]:
    names = dict.fromkeys(name for target in targets for name in target.ways)
    return {name: total_way(target.ways[name] for target in targets if name in target.ways) for name in names}


def total_target(targets: Sequence[TargetRun]) -> TargetRun:
    best = min(targets, key=lambda target: _BEST_FIRST.index(target.status))
    return best.model_copy(
        update={
            **{field: sum(getattr(target, field) for target in targets) for field in _SUMMED},
            **{field: _sum_by_key(getattr(target, field) for target in targets) for field in _SUMMED_BY_KEY},
            "ways": ways_of(targets),
            # Shards meet many of the same sequences, so this is a lower bound.
            "sequences": max(target.sequences for target in targets),
        }
    )


def _total_evidence(parts: Sequence[Evidence]) -> Evidence:
    return Evidence(
        # Only "fixed" is kept by the merge: it says that one run had enough passes. The rest follow from the counts.
        status=max((part.status for part in parts), key=STATUSES.index),
        reproduced=sum(part.reproduced for part in parts),
        tried=sum(part.tried for part in parts),
        before=next((part.before for part in parts if part.before), None),
        symptom=next((part.symptom for part in parts if part.symptom), ""),
    )


def quality(finding: Finding) -> tuple[bool, bool, bool, int]:
    """Higher for the better copy. A case that still fails beats any that does not."""
    fails = any(evidence.reproduced for evidence in finding.by_target.values())
    return fails, finding.reduced, finding.confirmed, -finding.operations


def total_finding(findings: Sequence[Finding]) -> Finding:
    """The first, whose case is the one that is kept, with the evidence of all."""
    total = findings[0].model_copy(deep=True)
    total.targets = list(dict.fromkeys(name for finding in findings for name in finding.targets))
    total.hits = sum(finding.hits for finding in findings)
    total.settled = all(finding.settled for finding in findings)
    total.by_target = {
        name: _total_evidence([finding.by_target[name] for finding in findings if name in finding.by_target])
        for name in dict.fromkeys(name for finding in findings for name in finding.by_target)
    }
    if met := [finding for finding in findings if finding.origin != "history"]:
        total.origin, total.found_after = met[0].origin, min(finding.found_after for finding in met)
    if entries := [finding.known for finding in findings if finding.known]:
        covered = dict.fromkeys(name for entry in entries for name in entry.targets)
        # Where one run found that the entry no longer applies, another's word for it does not count.
        refuted = {
            name
            for finding in findings
            for name, seen in finding.by_target.items()
            if seen.status in ("new", "returned")
        }
        total.known = entries[0].model_copy(update={"targets": [name for name in covered if name not in refuted]})
    # A matrix is about one case, so only runs with the same program can fill its gaps.
    for finding in findings[1:]:
        for name, cell in finding.matrix.items() if finding.listing == total.listing else ():
            if name not in total.matrix or total.matrix[name].outcome == "not-run":
                total.matrix[name] = cell
    return total
