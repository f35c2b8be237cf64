"""A run at a glance, in words and figures that every report shares."""

import shlex
from collections import Counter, defaultdict
from datetime import timedelta
from typing import Literal, NamedTuple

from packaging.version import InvalidVersion, Version

from reports.finding import FAILING, SEVERITIES, STATUSES, Cell, Finding
from reports.reading import counted, framework_of
from reports.run import Run
from reports.totals import total_way, ways_of

UNFINISHED = "The run did not finish: it is still going, was killed, or ran out of disk space."
_VERDICTS = ("regressed", *STATUSES, "unchanged")
_MOST_REASONS = 8
TARGET_COLUMNS = ("target", "status", "version", "programs", "executions", "unsupported", "findings")


def doubts(run: Run) -> list[str]:
    """Why the run cannot be trusted."""
    if run.state == "running":
        return [UNFINISHED, *run.problems]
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


class Exclusion(NamedTuple):
    target: str
    how: Literal["unsupported", "some data sets left out", "skipped"]
    programs: int
    reason: str


def exclusions(run: Run) -> list[Exclusion]:
    """Every reason for which programs did not run whole. A target's `unsupported` rows add up to its figure."""
    rows = []
    for name, target in run.targets.items():
        # Format 1 kept both kinds under `limits`.
        trimmed = target.trimmed | {why: count for why, count in target.limits.items() if "some calls only" in why}
        refused = Counter({why: count for why, count in target.limits.items() if why not in trimmed})
        rows += [Exclusion(name, "unsupported", count, why) for why, count in refused.most_common()]
        rows += [Exclusion(name, "some data sets left out", count, why) for why, count in trimmed.items()]
        rows += [Exclusion(name, "skipped", count, f"it resembles {id}") for id, count in target.skipped.items()]
    return rows


def own_code_lines(run: Run) -> list[str]:
    """What the user's functions did, and the commonest reasons for which they gave no verdict."""
    lines = []
    for function, name in run.own.replace.items():
        programs = sum(target.replaced.get(function, 0) for target in run.targets.values())
        lines.append(f"{name} was checked in place of {function} in {counted(programs, 'program')}.")
    reasons = sum((Counter(target.limits) for target in run.targets.values() if lines), Counter())
    lines += [f"No verdict on {count:,}: {reason}" for reason, count in reasons.most_common(_MOST_REASONS)]
    if rest := sum(count for _, count in reasons.most_common()[_MOST_REASONS:]):
        lines.append(f"No verdict on {rest:,} more, for other reasons.")
    return lines


def _screening_text(run: Run) -> str:
    total = total_way(way for name, way in ways_of(run.targets.values()).items() if name.endswith("screened"))
    if not total.programs:
        return ""
    leads = f"{counted(total.leads, 'lead')}, {total.followed:,} followed"
    return f" Screened without a verdict: {counted(total.programs, 'program')} ({leads})."


def time_text(run: Run) -> str:
    """What triage cost, what was skipped to keep that low, and what only a cheap stage saw."""
    triage = sum(target.triage_seconds for target in run.targets.values())
    total = triage + sum(target.explore_seconds for target in run.targets.values())
    skipped = sum(count for target in run.targets.values() for count in target.skipped.values())
    if not triage:
        return ""
    share = f"Triage took {triage / total:.0%} of the time."
    return f"{share} Skipped for resembling a finding: {counted(skipped, 'program')}.{_screening_text(run)}"


def _duration(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


def remarks(run: Run) -> list[str]:
    if run.state != "interrupted":
        return run.notes
    planned = f" of {_duration(run.planned_seconds)}" if run.planned_seconds else ""
    return [f"The run was interrupted after {_duration(run.seconds)}{planned}.", *run.notes]


def worst_first(finding: Finding) -> tuple[int, int, str]:
    return SEVERITIES.index(finding.severity), -finding.hits, finding.id


def by_urgency(run: Run) -> list[Finding]:
    return sorted(run.findings, key=lambda finding: (_VERDICTS.index(finding.verdict), *worst_first(finding)))


def matrix_of(run: Run, finding: Finding) -> dict[str, Cell]:
    """Without the targets that could run nothing, which a report names once."""
    absent = {name for name, target in run.targets.items() if target.status == "unavailable"}
    return {name: cell for name, cell in finding.matrix.items() if cell.outcome != "not-run" or name not in absent}


def status_counts(run: Run) -> dict[str, int]:
    counts = Counter(finding.verdict for finding in run.findings)
    return {verdict: counts[verdict] for verdict in _VERDICTS if counts[verdict]}


def headline(run: Run) -> str:
    counts = status_counts(run)
    new, returned = counts.get("new", 0), counts.get("returned", 0)
    news = [counted(number, f"{word} finding") for word, number in (("new", new), ("returned", returned)) if number]
    if run.builds:
        news = [counted(counts["regressed"], "regression")] if "regressed" in counts else []
    if doubts(run):
        return "This run cannot be trusted" + (f"; it has {' and '.join(news)}" if news else "")
    if run.builds:
        return "".join(news or ["No regressions"]) + (f", {counts['fixed']:,} fixed" if "fixed" in counts else "")
    return " and ".join(news) or ("Nothing new" if run.findings else "No findings")


def builds_text(run: Run) -> str:
    """What a comparison compared."""
    ran = {framework_of(name): run.targets[name] for name in run.versions()}
    return "; ".join(
        f"{framework} {ran[framework].old_version} ({builds.old}) → {ran[framework].version} ({builds.new})"
        for framework, builds in run.builds.items()
        if framework in ran
    )


def change_text(run: Run, finding: Finding) -> str:
    if not finding.change or not (target := run.targets.get(finding.targets[0])):
        return ""
    old, new = f"the old build ({target.old_version})", f"the new one ({target.version})"
    if finding.change == "unchanged":
        return f"The case is no worse on {old} than on {new}, nor better." if finding.status != "unverified" else ""
    worse, better = (new, old) if finding.change == "regressed" else (old, new)
    return f"The case does better on {better} than on {worse}, where the reproducer fails."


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


def effort(run: Run) -> str:
    programs = counted(sum(target.programs for target in run.targets.values()), "program")
    executions = counted(sum(target.executions for target in run.targets.values()), "execution")
    targets = counted(len(run.versions()), "target")
    shard = f", shard {run.shard.index}/{run.shard.count}" if run.shard else ""
    merged = f", merged from {counted(len(run.parts), 'run')}" if run.parts else ""
    duration = _duration(run.seconds)
    return f"{programs} and {executions} on {targets} in {duration}, seed {run.seed}{shard}{merged}"


def target_rows(run: Run) -> list[tuple[str, ...]]:
    """The cells under `TARGET_COLUMNS` for each target that started."""
    failing = Counter(
        name for finding in run.findings for name, seen in finding.by_target.items() if seen.status in FAILING
    )
    rows = []
    for name, target in run.targets.items():
        if target.status != "unavailable":
            figures = (target.programs, target.executions, target.unsupported, failing[name])
            build = f"{target.version} on {target.device}" if target.device else target.version
            rows.append((name, target.status, build, *(f"{figure:,}" for figure in figures)))
    return rows


def idle_targets(run: Run) -> dict[str, list[str]]:
    """The targets that did not run, by reason."""
    grouped = defaultdict(list)
    for name, target in run.targets.items():
        if target.status != "ran":
            grouped[target.reason or target.status].append(name)
    return dict(grouped)
