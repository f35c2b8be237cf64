"""Make one finding of the copies that several runs have of it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

from harness.merge.shards import Source
from harness.triage.sameness import joined_ids
from reports.finding import STATUSES, Change, Evidence, Finding, FindingFiles
from reports.folder import finding_folder, load_files
from reports.run import Run


def _total_evidence(parts: Sequence[Evidence]) -> Evidence:
    return Evidence(
        # Only "fixed" is kept by the merge: it says that one run had enough passes. The rest follow from the counts.
        status=max((part.status for part in parts), key=STATUSES.index),
        reproduced=sum(part.reproduced for part in parts),
        tried=sum(part.tried for part in parts),
        before=next((part.before for part in parts if part.before), None),
        symptom=next((part.symptom for part in parts if part.symptom), ""),
    )


def _quality(finding: Finding) -> tuple[bool, bool, bool, int]:
    """Higher for the better copy. A case that still fails beats any that does not."""
    fails = any(evidence.reproduced for evidence in finding.by_target.values())
    return fails, finding.reduced, finding.confirmed, -finding.operations


def _total_finding(findings: Sequence[Finding]) -> Finding:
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
        # A target on which any run called it new is not covered, even if another run called it known there.
        refuted = {
            name
            for finding in findings
            for name, seen in finding.by_target.items()
            if seen.status in ("new", "returned")
        }
        total.known = entries[0].model_copy(update={"targets": [name for name in covered if name not in refuted]})
    total.nearest = None if total.known else next((each.nearest for each in findings if each.nearest), None)
    # A matrix is about one case, so only runs with the same program can fill its gaps.
    for finding in findings[1:]:
        for name, cell in finding.matrix.items() if finding.listing == total.listing else ():
            if name not in total.matrix or total.matrix[name].outcome == "not-run":
                total.matrix[name] = cell
    return total


def _has_folder(finding: Finding, source: Source) -> bool:
    return (finding_folder(source.folder, finding.id) / "finding.json").exists()


def _urgency(finding: Finding) -> tuple[bool, int]:
    return finding.change != "regressed", STATUSES.index(finding.status)


def join_findings(run: Run, sources: Sequence[Source], repeats: Sequence[Source]) -> list[tuple[FindingFiles, Run]]:
    """Fill `run.findings`. Returns their files, each with the run that it comes from."""
    copies: defaultdict[str, list[tuple[Finding, Source]]] = defaultdict(list)
    joined = joined_ids(finding for source in (*sources, *repeats) for finding in source.run.findings)
    for source in sources:
        for finding in source.run.findings:
            # A shard that did not get to an unsettled finding has only carried it along.
            if finding.id not in run.taken_up or finding.origin != "history":
                copies[joined[finding.id]].append((finding, source))
    # A repeat adds to no count, but a bug that only it met, or saw fail, is still a bug.
    for source in repeats:
        for finding in source.run.findings:
            counted = copies[joined[finding.id]]
            if all(_urgency(finding) < _urgency(other) for other, _ in counted):
                counted.append((finding, source))
    finding_files = []
    for finding_id, found in copies.items():
        # If one shard's case regressed and another's is unchanged, it is a regression, and only the first counts.
        change = min((finding.change for finding, _ in found), key=(*get_args(Change), None).index)
        found = [copy for copy in found if copy[0].change in (change, None)]
        found.sort(key=lambda copy: (_has_folder(*copy), copy[0].id == finding_id, _quality(copy[0])), reverse=True)
        total, (best, source) = _total_finding([finding for finding, _ in found]), found[0]
        total.id, total.change = finding_id, change
        related = {joined.get(other) for finding, _ in found for other in finding.related}
        total.related = [other for other in copies if other in related and other != finding_id]
        run.findings.append(total)
        if _has_folder(best, source):
            finding_files.append(
                (load_files(finding_folder(source.folder, best.id))._replace(finding=total), source.run)
            )
        else:
            run.notes.append(f"no run has the folder of finding {finding_id}")
    return finding_files
