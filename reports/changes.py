"""What is news in a run: since the history's earlier nights, or since a baseline."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from reports.finding import FAILING, Evidence, Finding, Status
from reports.overview import doubts, worst_first
from reports.reading import framework_of
from reports.repeats import without_repeats
from reports.run import Run
from reports.sameness import joined_ids

News = Literal["regressed", "returned", "new", "unsettled", "fixed", "not seen", "known"]
_State = Literal["open", "fixed"] | None
_FIRST_SEEN: dict[Status, News] = {"new": "new", "returned": "returned", "unsettled": "unsettled"}


class Change(NamedTuple):
    news: News
    finding: Finding
    targets: list[str]


class VersionChange(NamedTuple):
    framework: str
    old: str
    new: str


@dataclass(frozen=True)
class Changes:
    since: str  # empty when there is nothing to compare with
    versions: list[VersionChange]
    findings: list[Change]  # most urgent first


def version_changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[VersionChange]:
    shared = (VersionChange(framework_of(name), old[name], new[name]) for name in new if name in old)
    return sorted({change for change in shared if change.old != change.new})


def _state(evidence: Evidence) -> _State:
    return "open" if evidence.status in FAILING else "fixed" if evidence.status == "fixed" else evidence.before


def _against_history(run: Run) -> Iterator[tuple[News, Finding, str]]:
    for finding in run.findings:
        for target, evidence in finding.by_target.items():
            if evidence.status in _FIRST_SEEN:
                yield _FIRST_SEEN[evidence.status], finding, target
            elif evidence.status == "fixed" and evidence.before != "fixed":
                yield "fixed", finding, target
            elif evidence.status == "known" and evidence.before != "open" and run.earlier:
                yield "known", finding, target


def _against_baseline(run: Run, baseline: Run) -> Iterator[tuple[News, Finding, str]]:
    # Two runs may have reduced one bug to different cases, and so given it different ids.
    everything = [*baseline.findings, *run.findings]
    bug = joined_ids(everything) | {finding.id: finding.known.id for finding in everything if finding.known}
    was = {(bug[old.id], target): _state(seen) for old in baseline.findings for target, seen in old.by_target.items()}
    settled = set()
    for finding in run.findings:
        for target, evidence in finding.by_target.items():
            state = was.get((bug[finding.id], target))
            if evidence.status != "unverified":
                settled.add((bug[finding.id], target))
            if evidence.status == "unsettled":
                yield "unsettled", finding, target
            elif evidence.status in FAILING and state != "open":
                yield ("known" if evidence.status == "known" else "returned" if state else "new"), finding, target
            elif evidence.status == "fixed" and state == "open":
                yield "fixed", finding, target
    # A fuzzer that misses a bug has not shown that it is gone.
    for old in baseline.findings:
        for target, evidence in old.by_target.items():
            if evidence.status in FAILING and (bug[old.id], target) not in settled:
                yield "not seen", old, target


def _against_old_builds(run: Run) -> Iterator[tuple[News, Finding, str]]:
    for finding in run.findings:
        for target, evidence in finding.by_target.items():
            if finding.change == "regressed" and evidence.status in FAILING:
                yield "regressed", finding, target
            elif evidence.status == ("fixed" if finding.change == "fixed" else "unsettled"):
                yield ("fixed" if finding.change else "unsettled"), finding, target


def what_changed(run: Run, baseline: Run | None = None) -> Changes:
    run = without_repeats(run)
    if baseline:
        since = f"the baseline of {baseline.started:%Y-%m-%d %H:%M}"
        versions, items = baseline.versions(), _against_baseline(run, without_repeats(baseline))
    elif run.builds:
        since, items = "the old build", _against_old_builds(run)
        versions = {name: run.targets[name].old_version for name in run.versions()}
    else:
        since = f"the run of {run.earlier[-1].started:%Y-%m-%d %H:%M}" if run.earlier else ""
        versions = {name: version for night in run.earlier for name, version in night.versions.items()}
        items = _against_history(run)
    grouped: defaultdict[News, dict[str, Change]] = defaultdict(dict)
    for news, finding, target in items:
        grouped[news].setdefault(finding.id, Change(news, finding, [])).targets.append(target)
    findings = [
        change
        for news in get_args(News)
        for change in sorted(grouped[news].values(), key=lambda each: worst_first(each.finding))
    ]
    return Changes(since, version_changes(versions, run.versions()), findings)


def no_change_text(run: Run, changes: Changes) -> str:
    if doubts(run):
        return "No change was seen, which means little in a run that cannot be trusted."
    return "No finding has changed." if changes.since else "Nothing is new."
