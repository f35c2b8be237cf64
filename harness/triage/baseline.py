"""What is news in a run beside another one, for `report --baseline`. It alters no stored status."""

from collections.abc import Iterator
from typing import Literal

from harness.triage.sameness import joined_ids
from reports.changes import Changes, Item, listed_changes
from reports.finding import FAILING, Evidence
from reports.repeats import without_repeats
from reports.run import Run


def _state(evidence: Evidence) -> Literal["open", "fixed"] | None:
    return "open" if evidence.status in FAILING else "fixed" if evidence.status == "fixed" else evidence.before


def _news(run: Run, baseline: Run) -> Iterator[Item]:
    # Two runs may have reduced one bug to different cases, and so given it different ids.
    everything = [*baseline.findings, *run.findings]
    bug = joined_ids(everything) | {finding.id: finding.known.id for finding in everything if finding.known}
    was = {(bug[old.id], target): _state(seen) for old in baseline.findings for target, seen in old.by_target.items()}
    verified = set()
    for finding in run.findings:
        for target, evidence in finding.by_target.items():
            state = was.get((bug[finding.id], target))
            if evidence.status != "unverified":
                verified.add((bug[finding.id], target))
            if evidence.status == "unsettled":
                yield "unsettled", finding, target
            elif evidence.status in FAILING and state != "open":
                yield ("known" if evidence.status == "known" else "returned" if state else "new"), finding, target
            elif evidence.status == "fixed" and state == "open":
                yield "fixed", finding, target
    # A fuzzer that misses a bug has not shown that it is gone.
    for old in baseline.findings:
        for target, evidence in old.by_target.items():
            if evidence.status in FAILING and (bug[old.id], target) not in verified:
                yield "not seen", old, target


def changes_since(baseline: Run, run: Run) -> Changes:
    since = f"the baseline of {baseline.started:%Y-%m-%d %H:%M}"
    return listed_changes(run, since, baseline.versions(), _news(without_repeats(run), without_repeats(baseline)))
