"""A run at a glance, in words and figures that every report shares."""

from collections import Counter, defaultdict
from datetime import timedelta

from reports.finding import FAILING, STATUSES, Finding, Status
from reports.reading import counted
from reports.run import Run

UNFINISHED = "The run did not finish: it is still going, was killed, or ran out of disk space."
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


def exclusions(run: Run) -> list[tuple[str, int, str]]:
    """Every reason for which programs did not run: the target, how many, and why."""
    rows = []
    for name, target in run.targets.items():
        skipped = {f"skipped: it resembles the finding {finding}": count for finding, count in target.skipped.items()}
        rows += [(name, count, reason) for reason, count in Counter(target.limits | skipped).most_common()]
    return rows


def time_text(run: Run) -> str:
    """What triage cost, and what was skipped to keep that low."""
    triage = sum(target.triage_seconds for target in run.targets.values())
    total = triage + sum(target.explore_seconds for target in run.targets.values())
    skipped = sum(count for target in run.targets.values() for count in target.skipped.values())
    if not triage:
        return ""
    share = f"Triage took {triage / total:.0%} of the time."
    return f"{share} Skipped for resembling a finding: {counted(skipped, 'program')}."


def remarks(run: Run) -> list[str]:
    return ["The run was interrupted before its end.", *run.notes] if run.state == "interrupted" else run.notes


def by_urgency(run: Run) -> list[Finding]:
    return sorted(run.findings, key=lambda finding: (STATUSES.index(finding.status), -finding.hits, finding.id))


def status_counts(run: Run) -> dict[Status, int]:
    counts = Counter(finding.status for finding in run.findings)
    return {status: counts[status] for status in STATUSES if counts[status]}


def headline(run: Run) -> str:
    counts = status_counts(run)
    new, returned = counts.get("new", 0), counts.get("returned", 0)
    news = [counted(number, f"{word} finding") for word, number in (("new", new), ("returned", returned)) if number]
    if doubts(run):
        return "This run cannot be trusted" + (f"; it has {' and '.join(news)}" if news else "")
    return " and ".join(news) or ("Nothing new" if run.findings else "No findings")


def effort(run: Run) -> str:
    programs = counted(sum(target.programs for target in run.targets.values()), "program")
    executions = counted(sum(target.executions for target in run.targets.values()), "execution")
    targets = counted(len(run.versions()), "target")
    shard = f", shard {run.shard.index}/{run.shard.count}" if run.shard else ""
    merged = f", merged from {counted(len(run.parts), 'run')}" if run.parts else ""
    duration = timedelta(seconds=round(run.seconds))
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
            rows.append((name, target.status, target.version, *(f"{figure:,}" for figure in figures)))
    return rows


def idle_targets(run: Run) -> dict[str, list[str]]:
    """The targets that did not run, by reason."""
    grouped = defaultdict(list)
    for name, target in run.targets.items():
        if target.status != "ran":
            grouped[target.reason or target.status].append(name)
    return dict(grouped)
