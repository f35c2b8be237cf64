"""Reports for the terminal. Every string goes through `_text`, so none is read as markup or as an escape."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from reports import overview, reading
from reports.changes import what_changed
from reports.escaping import one_line, printable
from reports.finding import FAILING, Cell, Difference, Finding
from reports.folder import finding_folder
from reports.matrix import outcome_word
from reports.rank import why_low
from reports.repeats import without_repeats
from reports.run import Run

_MOST_FINDINGS = 20
_MOST_LINES = 8  # of the user's own, for one finding
_STYLES = {
    "regressed": "bold red",
    "returned": "bold magenta",
    "new": "bold red",
    "unsettled": "bold yellow",
    "ongoing": "yellow",
    "fixed": "green",
    "failed": "bold red",
    "agrees": "green",
    "mismatch": "bold red",
    "Problems": "bold red",
    "Notes": "yellow",
}


def _text(content: str, style: str = "") -> Text:
    return Text(printable(content), style, overflow="fold")


def _table(columns: Sequence[str]) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def matrix_table(matrix: dict[str, Cell], of_check: bool = False) -> RenderableType:
    table = _table(["target", "result", "detail"])
    for name, cell in matrix.items():
        outcome = _text(outcome_word(cell, of_check), _STYLES.get(cell.outcome, "dim"))
        table.add_row(_text(name), outcome, _text(one_line(cell.detail, 200)))
    return table


def difference_table(difference: Difference) -> RenderableType:
    table = _table(reading.ELEMENT_COLUMNS)
    for element in difference.first:
        table.add_row(*map(_text, reading.element_row(difference, element)))
    return Group(_text(reading.difference_text(difference)), table)


def target_table(run: Run) -> RenderableType:
    table = _table(overview.target_columns(run))
    table.padding = 0  # seven columns fit in 80 characters only without it
    table.columns[0].no_wrap = True
    for column in table.columns[2:]:
        column.justify = "right"
    for row in overview.target_rows(run):
        table.add_row(*map(_text, row), style=_STYLES.get(run.targets[row[0]].status))
    return table


def _finding(run: Run, finding: Finding, path: Path) -> Iterator[RenderableType]:
    marks = "".join(f" ({mark})" for mark in reading.caveats(finding))
    yield Text.assemble(
        _text(finding.verdict, _STYLES[finding.verdict]),
        f", {finding.severity}: ",
        _text(one_line(finding.title, 200)),
        _text(marks, "dim"),
    )
    if low := why_low(finding):
        yield _text(f"  {low}", "dim")
    if source := finding.source:
        yield _text(f"  {one_line(source.summary, 600)}")
        for file, line in source.left()[:_MOST_LINES]:
            yield _text(f"    {one_line(file)}:{line.number}  {one_line(line.text, 200)}")
    for text, link in reading.pointers(finding):
        yield _text(f"  {one_line(text, 600 if finding.source else 300)} {one_line(link)}".rstrip())
    if finding.cures or finding.finer_cures or finding.blame:
        yield _text(f"  {one_line(reading.cause_text(finding))}")
    for place, workaround in enumerate(reading.workarounds(finding) if finding.status in FAILING else ()):
        # Unbroken, so that it can be pasted.
        yield Text(printable(f"  {'or' if place else 'Workaround:'} {workaround}"), no_wrap=True, overflow="ignore")
    yield _text(f"  {finding_folder(path, finding.id)}", "cyan")
    if command := overview.bisect_command(run, finding, str(finding_folder(path, finding.id))):
        yield Text(printable(f"  {command}"), no_wrap=True, overflow="ignore")


def _findings(run: Run, path: Path) -> Iterator[RenderableType]:
    changes = what_changed(run)
    for framework, old, new in [] if run.builds else changes.versions:
        yield _text(f"{framework} changed from {old} to {new}.")
    urgent = [
        finding
        for finding in overview.by_urgency(run)
        if finding.status in FAILING and finding.verdict not in ("known", "unchanged")
    ]
    fixed = [finding for news, finding, _ in changes.findings if news == finding.status == "fixed"]
    listed = [*urgent, *fixed]
    for finding in listed[:_MOST_FINDINGS]:
        yield from _finding(run, finding, path)
    if len(listed) > _MOST_FINDINGS:
        yield _text(f"And {len(listed) - _MOST_FINDINGS:,} more in the report.")
    yield _text(reading.severity_legend(listed), "dim")


def _report(run: Run, path: Path) -> Iterator[RenderableType]:
    """A terminal is read from its end, so the gravest comes last."""
    yield from (target_table(run), _text(overview.time_text(run), "dim"), *_findings(run, path))
    for heading, lines in reversed(overview.remarks(run).items()):
        yield _text(f"{heading}:", _STYLES.get(heading, "bold"))
        # A problem may be a traceback.
        yield from (_text(f"  {line if heading == 'Problems' else one_line(line, 1000)}") for line in lines)
    yield from map(_text, [*overview.facts(run), overview.tally(run)])
    verdict = _text(f"{overview.headline(run)}.", "bold red" if overview.doubts(run) or run.exit_status() else "bold")
    yield Text.assemble(verdict, " ", _text(f"{overview.effort(run)}."))
    yield _text(f"Report: {path / 'report.html'}")
    if run.findings and run.own.replace:
        yield _text("The framework's own function does better in each of these cases.")
    elif run.findings and not (
        run.own.function or overview.doubts(run) or any(finding.reference_suspect for finding in run.findings)
    ):
        yield _text("Findings are bugs in the frameworks, not a broken install.")


def closing_summary(run: Run, path: Path) -> RenderableType:
    return Group(*filter(None, _report(without_repeats(run), path)))
