"""What is news in a run: since the history's earlier nights, or since the old build."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from reports.finding import FAILING, Finding
from reports.overview import doubts
from reports.rank import rank
from reports.reading import framework_of
from reports.repeats import without_repeats
from reports.run import Run

News = Literal["regressed", "returned", "new", "unsettled", "fixed", "not seen", "known"]
Item = tuple[News, Finding, str]  # on this target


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

    @property
    def title(self) -> str:
        return f"What changed since {self.since}" if self.since else "What is new"


def version_changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[VersionChange]:
    shared = (VersionChange(framework_of(name), old[name], new[name]) for name in new if name in old)
    return sorted({change for change in shared if change.old != change.new})


def _against_history(run: Run) -> Iterator[Item]:
    for finding in run.findings:
        for target, evidence in finding.by_target.items():
            if evidence.status in ("new", "returned", "unsettled"):
                yield evidence.status, finding, target
            elif evidence.status == "fixed" and evidence.before != "fixed":
                yield "fixed", finding, target
            elif evidence.status == "known" and evidence.before != "open" and run.earlier:
                yield "known", finding, target


def _against_old_builds(run: Run) -> Iterator[Item]:
    for finding in run.findings:
        for target, evidence in finding.by_target.items():
            if finding.change == "regressed" and evidence.status in FAILING:
                yield "regressed", finding, target
            elif evidence.status == ("fixed" if finding.change == "fixed" else "unsettled"):
                yield ("fixed" if finding.change else "unsettled"), finding, target


def listed_changes(run: Run, since: str, old_versions: Mapping[str, str], items: Iterable[Item]) -> Changes:
    """Each finding once for each kind of news, with the targets that have it."""
    grouped: dict[tuple[News, str], Change] = {}
    for news, finding, target in items:
        grouped.setdefault((news, finding.id), Change(news, finding, [])).targets.append(target)
    findings = sorted(grouped.values(), key=lambda each: (get_args(News).index(each.news), rank(each.finding)))
    return Changes(since, version_changes(old_versions, run.versions()), findings)


def what_changed(run: Run) -> Changes:
    run = without_repeats(run)
    if run.builds:
        versions = {name: run.targets[name].old_version for name in run.versions()}
        return listed_changes(run, "the old build", versions, _against_old_builds(run))
    since = f"the run of {run.earlier[-1].started:%Y-%m-%d %H:%M}" if run.earlier else ""
    versions = {name: version for night in run.earlier for name, version in night.versions.items()}
    return listed_changes(run, since, versions, _against_history(run))


def no_change_text(run: Run, changes: Changes) -> str:
    if doubts(run):
        return "No change was seen, which means little in a run that cannot be trusted."
    return "No finding has changed." if changes.since else "Nothing is new."
