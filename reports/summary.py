"""`summary.md`: the run on one page, for a CI job summary."""

from collections.abc import Iterator, Sequence

from reports import coverage, overview, reading
from reports.changes import Changes, no_change_text
from reports.escaping import markdown_block, markdown_table, markdown_text
from reports.finding import Finding
from reports.finding_page import account, pointer_lines
from reports.rank import why_low
from reports.repeats import without_repeats
from reports.run import Run

# GitHub drops a job summary of more than 1 MiB altogether.
SIZE_LIMIT = 2**20
_MOST_ROWS = 100
_CUT_SHORT = "\n\nCut short here; `report.html` has the rest.\n"


def _left_out(items: Sequence[object]) -> Iterator[str]:
    if len(items) > _MOST_ROWS:
        yield f"And {len(items) - _MOST_ROWS:,} more in `report.html`."


def _list(title: str, texts: Sequence[str]) -> Iterator[str]:
    if texts:
        yield f"## {title}"
        yield "\n".join(f"- {markdown_text(text, 2000)}" for text in texts[:_MOST_ROWS])
        yield from _left_out(texts)


def _finding_table(heading: str, items: Sequence[tuple[str, Finding, Sequence[str]]]) -> Iterator[str]:
    """Each item is the word under `heading`, a finding and its targets."""
    rows = []
    for word, finding, targets in items[:_MOST_ROWS]:
        title = markdown_text(finding.title, 200) + "".join(f" *({mark})*" for mark in reading.caveats(finding))
        cure = [markdown_text(reading.cause_text(finding) if finding.cures or finding.finer_cures else finding.blame)]
        text = "<br>".join(filter(None, [title, why_low(finding), *cure, *pointer_lines(finding)]))
        names = " ".join(f"`{name}`" for name in targets)
        rows.append([f"**{word}**", finding.severity, text, names, f"`{reading.finding_folder_name(finding)}`"])
    yield markdown_table([heading, "severity", "finding", "targets", "folder"], rows)
    yield from _left_out(items)


def _changes(run: Run, changes: Changes) -> Iterator[str]:
    yield f"## {changes.title}"
    if changes.versions:
        yield "\n".join(
            f"- **{framework}** {markdown_text(old)} → {markdown_text(new)}" for framework, old, new in changes.versions
        )
    yield from _finding_table("change", changes.findings) if changes.findings else [no_change_text(run, changes)]


def _what_to_do(run: Run) -> Iterator[str]:
    """For every regression, and for any other finding that fails the run and has a workaround."""
    failing = (finding for finding in overview.by_urgency(run) if finding.status in run.failing_statuses())
    findings = [finding for finding in failing if run.builds or reading.workarounds(finding)]
    for finding in findings[:_MOST_ROWS]:
        yield f"### {markdown_text(finding.title, 200)}"
        yield from account(finding, run)
        if command := overview.bisect_command(run, finding, overview.folder_to_replay(run, finding)):
            yield f"To find the first bad release, {overview.replay_place(run)}:"
            yield markdown_block(command, "sh")
    yield from _left_out(findings)


def _other_findings(run: Run, changes: Changes) -> Iterator[str]:
    shown = {change.finding.id for change in changes.findings}
    rest = [finding for finding in overview.by_urgency(run) if finding.id not in shown and finding.status != "fixed"]
    if rest:
        yield "## Other findings"
        yield from _finding_table("status", [(finding.verdict, finding, finding.targets) for finding in rest])


def _blocks(run: Run, changes: Changes) -> Iterator[str]:
    yield f"# tensorparity: {overview.headline(run)}"
    yield f"{overview.effort(run)}. {overview.tally(run)}".rstrip()
    yield from (markdown_text(fact, 2000) for fact in overview.facts(run))
    remarks = overview.remarks(run)
    yield from _list("Problems", remarks.pop("Problems", []))
    yield from _changes(run, changes)
    yield reading.severity_legend([*run.findings, *(change.finding for change in changes.findings)])
    yield from _what_to_do(run)
    for heading, lines in remarks.items():
        yield from _list(heading, lines)
    if rows := overview.target_rows(run):
        yield "## Targets"
        cells = ([f"`{name}`", *map(markdown_text, rest)] for name, *rest in rows)
        yield markdown_table(overview.target_columns(run), cells)
        yield markdown_text(overview.time_text(run))
    yield from _other_findings(run, changes)
    yield from _list(
        "Left out", [f"{name}, {how}, {count:,}: {why}" for name, how, count, why in coverage.exclusions(run)]
    )
    if run.findings and run.own.options():
        yield f"To reproduce {'one' if run.findings[1:] else 'it'}, {overview.replay_place(run)}:"
        yield markdown_block(overview.replay_command(run, overview.by_urgency(run)[0]), "sh")
    elif run.findings:
        yield "To reproduce one, download the run folder and run `tensorparity replay findings/ID` inside it."


def cut_to(size: int, text: str) -> str:
    """In bytes, at the end of a line."""
    if len(content := text.encode()) <= size:
        return text
    return content[: size - len(_CUT_SHORT)].rpartition(b"\n")[0].decode() + _CUT_SHORT


def summary(run: Run, changes: Changes) -> str:
    return cut_to(SIZE_LIMIT, "\n\n".join(filter(None, _blocks(without_repeats(run), changes))) + "\n")
