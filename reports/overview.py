"""A run at a glance, in words and figures that every report shares."""

import shlex
import signal
from collections import Counter, defaultdict
from collections.abc import Iterable

from packaging.version import InvalidVersion, Version

from reports import coverage
from reports.finding import FAILING, STATUSES, Finding, Status
from reports.rank import rank
from reports.reading import (
    counted,
    duration,
    finding_folder_name,
    framework_of,
    is_unsteady,
    listed,
    percent,
    unsettled_text,
    why_unconfirmed,
)
from reports.run import Run, TargetRun

UNFINISHED = "The run did not finish: it is still going, was killed, or ran out of disk space."
_VERDICTS = ("regressed", *STATUSES, "unchanged")
_SIGNAL_NAMES = {int(number): number.name for number in signal.Signals}
_STATUS_MEANINGS: dict[Status, str] = {
    "returned": "It fails again, after an earlier run had shown it fixed.",
    "new": "It fails on a target where no earlier run saw it, and where no known issue explains it.",
    "ongoing": "It still fails, as it did in an earlier run.",
    "known": "It is a listed bug, so it does not fail the run.",
    "unverified": "This run did not show whether it still fails.",
    "fixed": "It failed in an earlier run, and its case passes now.",
}


def _cut_short(run: Run) -> str:
    if run.state == "running":
        return UNFINISHED
    by = f" by {_SIGNAL_NAMES.get(run.signal, f'signal {run.signal}')}" if run.signal else ""
    planned = f" of {duration(run.planned_seconds)}" if run.planned_seconds else ""
    if run.parts:  # its time is that of the longest
        return f"One of the merged runs was interrupted{by}, so it may have missed bugs."
    return f"The run was interrupted{by} after {duration(run.seconds)}{planned}, so it may have missed bugs."


def doubts(run: Run) -> list[str]:
    """Why the run cannot be trusted."""
    if run.state != "finished":
        return [_cut_short(run), *run.problems]
    if run.exit_status() == 3 and not run.problems:
        count = counted(len(run.undecided()), "finding")
        return [f"{count} could be an old bug or a regression, and the run ended before an experiment could tell."]
    return run.problems


def mended(run: Run) -> dict[str, list[str]]:
    """The known issues whose case passes wherever it was run, with those targets."""
    return {
        name: [target for target, outcome in outcomes.items() if outcome == "mended"]
        for name, outcomes in run.known_issues.items()
        if set(outcomes.values()) - {"unsupported"} == {"mended"}
    }


def seconds_of(target: TargetRun) -> float:
    return target.explore_seconds + target.triage_seconds


def total_seconds(run: Run) -> float:
    return sum(map(seconds_of, run.targets.values()))


def time_text(run: Run) -> str:
    triage = sum(target.triage_seconds for target in run.targets.values())
    return f"Triage took {percent(triage, total_seconds(run))} of the time." if triage else ""


def by_urgency(run: Run) -> list[Finding]:
    return sorted(run.findings, key=lambda finding: (_VERDICTS.index(finding.verdict), rank(finding)))


def status_counts(run: Run) -> dict[str, int]:
    counts = Counter(finding.verdict for finding in run.findings)
    return {verdict: counts[verdict] for verdict in _VERDICTS if counts[verdict]}


def headline(run: Run) -> str:
    failing = Counter(finding.status for finding in run.findings if finding.status in run.failing_statuses())
    news = [counted(failing[status], f"{status} finding") for status in run.failing_statuses() if failing[status]]
    if run.builds and news:
        news = [counted(failing.total(), "regression")]
    if doubts(run):
        trouble = "This run cannot be trusted" if run.state == "finished" else "This run was cut short"
        return f"{trouble}; it has {listed(news)}" if news else trouble
    if run.builds:
        fixed = status_counts(run).get("fixed")
        return "".join(news or ["No regressions"]) + (f", {fixed:,} fixed" if fixed else "")
    return listed(news or ["Nothing new" if run.findings else "No findings"])


def _builds_text(run: Run) -> str:
    """What a comparison compared, and what it could not."""
    pairs: dict[str, list[str]] = {"Compared": [], "Could not compare": []}
    for framework, builds in run.builds.items():
        targets = [target for name, target in run.targets.items() if framework_of(name) == framework]
        old = next((f"{each.old_version} " for each in targets if each.old_version), "")
        new = next((f"{each.version} " for each in targets if each.version), "")
        ran = any(each.status == "ran" or each.programs for each in targets)
        pairs["Compared" if ran else "Could not compare"].append(
            f"{framework} {old}({builds.old}) → {new}({builds.new})"
        )
    return " ".join(f"{verb} {'; '.join(texts)}." for verb, texts in pairs.items() if texts)


def _fixes_text(run: Run) -> str:
    """How many fixes a comparison found, and how hard it looked."""
    if not (run.builds and run.versions()) or run.own.function:  # check looks for none
        return ""
    fixed = status_counts(run).get("fixed")
    found = f"The new build fixes {counted(fixed, 'bug')}." if fixed else "No fix was found."
    old = sum(target.old_seconds for target in run.targets.values())
    explored = sum(target.explore_seconds for target in run.targets.values())
    share = f"Only {percent(old, explored)} of the search ({duration(old)} of {duration(explored)}) looked for fixes"
    return f"{found} {share if old else 'No search for fixes is on record'}, so some may have been missed."


def _unconfirmed_text(run: Run) -> str:
    reasons = Counter(why_unconfirmed(finding) for finding in run.findings if not finding.confirmed)
    counts = "; ".join(f"{count:,} because {reason}" for reason, count in reasons.most_common())
    return f"Unconfirmed: {counts}." if reasons else ""


def status_text(run: Run, finding: Finding) -> str:
    """What the one word that a finding shows, its `verdict`, means for it."""
    if finding.status == "unsettled":
        compared = "It fails on the new build, and no experiment has yet shown whether that is a regression."
        return compared if run.builds else unsettled_text(finding)
    if finding.own.function and finding.verdict == "new":  # it has no known issues
        return "It fails on a target where no earlier run saw it."
    if not finding.change or finding.status == "unverified":
        return _STATUS_MEANINGS[finding.status]
    target = run.targets.get(finding.targets[0], TargetRun(status="unavailable"))
    old, new = (
        f"{name} build ({version})" if version else f"{name} build"
        for name, version in (("old", target.old_version), ("new", target.version))
    )
    if finding.change == "fixed":
        return f"The {old} does worse on this case than the {new}. The reproducer is for the old build."
    if finding.status == "fixed":
        return f"It failed in an earlier run, and its case passes on the {new}."
    if finding.change == "unchanged":
        return f"It fails on the {new}, but no worse than on the {old}."
    if is_unsteady(finding):
        return f"The {new} fails more often than the {old}, though not every time."
    return f"The {new} does worse on this case than the {old}."


def _release(version: str) -> str:
    """Nothing for a build that no package index has."""
    try:
        parsed = Version(version)
    except InvalidVersion:
        return ""
    return "" if parsed.is_devrelease or "git" in (parsed.local or "") else parsed.public


def bisect_command(run: Run, finding: Finding, folder: str) -> str:
    """For a regression between two releases."""
    if finding.change != "regressed" or not (target := run.targets.get(finding.targets[0])):
        return ""
    good, bad = _release(target.old_version), _release(target.version)
    if not good or not bad or good == bad:
        return ""
    return shlex.join(["tensorparity", "bisect", folder, "--good", good, "--bad", bad, *finding.own.options()])


def replay_place(run: Run) -> str:
    """The user's code is looked for from the working folder."""
    return (
        "from the folder in which the run began; RUN is the run folder"
        if run.own.options()
        else "inside the run folder"
    )


def folder_to_replay(run: Run, finding: Finding) -> str:
    return f"{'RUN/' * bool(run.own.options())}{finding_folder_name(finding)}"


def replay_options(run: Run, finding: Finding) -> list[str]:
    needs_old = finding.own.function and not finding.own.reference and finding.change == "regressed"
    builds = run.builds.get(framework_of(finding.targets[0])) if needs_old else None
    return [*finding.own.options(), *([f"--old={builds.old}"] if builds else [])]


def replay_command(run: Run, finding: Finding) -> str:
    return shlex.join(["tensorparity", "replay", folder_to_replay(run, finding), *replay_options(run, finding)])


def effort(run: Run) -> str:
    programs = counted(sum(target.programs for target in run.targets.values()), run.unit)
    executions = counted(sum(target.executions for target in run.targets.values()), "execution")
    targets = counted(len(run.versions()), "target")
    shard = f", shard {run.shard.index}/{run.shard.count}" if run.shard else ""
    merged = f", merged from {counted(len(run.parts), 'run')}" if run.parts else ""
    done = programs if run.own.function else f"{programs} and {executions}"
    return f"{done} on {targets} in {duration(run.seconds)}, seed {run.seed}{shard}{merged}"


def target_columns(run: Run) -> tuple[str, ...]:
    figures = ("calls", "no verdict") if run.own.function else ("programs", "executions", "unsupported")
    return "target", "version", *figures, "findings", "time"


def target_rows(run: Run) -> list[tuple[str, ...]]:
    """The cells under `target_columns`, for each target that started."""
    failing = Counter(
        name for finding in run.findings for name, seen in finding.by_target.items() if seen.status in FAILING
    )
    rows = []
    for name, target in run.targets.items():
        if target.status != "unavailable":
            figures = (
                target.programs,
                *[target.executions] * (not run.own.function),
                target.unsupported,
                failing[name],
            )
            build = f"{target.version} on {target.device}" if target.device else target.version
            build = f"{build} (failed)".strip() if target.status == "failed" else build
            share = percent(seconds_of(target), total_seconds(run))
            rows.append((name, build, *(f"{figure:,}" for figure in figures), share))
    return rows


def tally(run: Run) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in status_counts(run).items())
    return f"Findings: {counts}." if counts else ""


def facts(run: Run) -> list[str]:
    """The sentences that go with the headline."""
    return list(filter(None, [_builds_text(run), _fixes_text(run), _unconfirmed_text(run)]))


def _grouped(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """A line such as "a, b: text" for the names that share a text."""
    names = defaultdict(list)
    for name, text in pairs:
        names[text].append(name)
    return [f"{', '.join(group)}: {text}" for text, group in names.items()]


def remarks(run: Run) -> dict[str, list[str]]:
    """What a reader must know beside the findings, by heading, the gravest first."""
    idle = ((name, target.reason or target.status) for name, target in run.targets.items() if target.status != "ran")
    sections = {
        "Problems": doubts(run),
        "Notes": run.notes,
        "Not run": _grouped(idle),
        "Your functions": coverage.own_code_lines(run),
        "Not checked": coverage.unchecked_lines(run),
        "Mended known issues": _grouped((name, f"passed on {listed(on)}") for name, on in mended(run).items()),
    }
    return {heading: lines for heading, lines in sections.items() if lines}
