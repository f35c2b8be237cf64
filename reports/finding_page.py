"""`finding.md`: a bug report that is ready to paste into the framework's tracker."""

from collections.abc import Iterator

from reports import matrix, overview, reading
from reports.escaping import markdown_block, markdown_table, markdown_text, web_link
from reports.finding import Difference, Finding
from reports.run import Run, TargetRun
from reports.source import LEGEND, Source

# GitHub refuses an issue of more than 65,536 characters, and the end of a trace names the cause.
_TRACE_LIMIT = 6000


def pointer_lines(finding: Finding) -> Iterator[str]:
    for text, link in reading.pointers(finding):
        yield markdown_text(text, 2000) + (f" (<{web_link(link)}>)" if web_link(link) else "")


def _difference(difference: Difference, of_a_function: bool) -> Iterator[str]:
    yield "## Expected and got"
    yield f"{markdown_text(reading.difference_text(difference))}. The first:"
    rows = (reading.element_row(difference, element) for element in difference.first)
    yield markdown_table(reading.ELEMENT_COLUMNS, ([markdown_text(cell) for cell in row] for row in rows))
    if of_a_function:
        corner = "row {}, column {}".format(*difference.corner)
        yield f"From {corner}, with leading axes merged. `x` is wrong, `.` is right and `?` is left open:"
        yield markdown_block("\n".join(difference.picture))
        yield (
            "Expected values come from the reference in float64. "
            "The allowed error is derived from how far they move when each of its operations is rounded at random."
        )
        return
    yield (
        "Expected values come from a NumPy reference, which computes floats in higher precision. "
        "The allowed error bounds the rounding of a correct implementation, in any order of summation."
    )


def account(finding: Finding, run: Run) -> Iterator[str]:
    """What is wrong, how sure that is, and what helps. `summary.md` and `junit.xml` give these blocks too."""
    yield f"> **{finding.verdict.capitalize()}.** {markdown_text(overview.status_text(run, finding))}"
    yield from (f"> {line}" for line in pointer_lines(finding))
    for mark, meaning in reading.caveats(finding).items():
        yield f"> **{mark.capitalize()}.** {meaning}"
    yield markdown_block(f"{finding.listing}\n\n{finding.message or finding.kind}".strip())
    if finding.first_wrong:
        yield f"First wrong operation: {markdown_text(finding.first_wrong)}"
    yield f"Its severity is {finding.severity}: {reading.SEVERITY_MEANINGS[finding.severity]}."
    if cause := reading.cause_text(finding):
        yield markdown_text(cause, 2000)
    if workarounds := reading.workarounds(finding):
        yield f"{reading.workaround_title(finding)}:"
        yield markdown_block("\n".join(workarounds))


def _own_lines(source: Source) -> Iterator[str]:
    yield "## In your code"
    yield markdown_text(f"{source.summary} {LEGEND * bool(source.excerpts)}".strip(), 2000)
    for excerpt in source.excerpts:
        yield markdown_block("\n".join([excerpt.file, *(text for _, text in excerpt.shown())]))


def _cross_check(finding: Finding, run: Run) -> Iterator[str]:
    yield f"## {matrix.matrix_title(finding)}"
    rows = []
    for name, cell in matrix.matrix_of(run, finding).items():
        version = matrix.matrix_version(run, finding, name)
        outcome = "**wrong**" if cell.outcome == "mismatch" else matrix.outcome_word(cell, bool(finding.own.function))
        rows.append([f"`{name}`", markdown_text(version), outcome, markdown_text(cell.detail, 200)])
    yield markdown_table(["target", "version", "result", "detail"], rows)


def _end_of(trace: str) -> str:
    """From the start of a line, or failing that of a word."""
    if len(trace) <= _TRACE_LIMIT:
        return trace
    end = trace[-_TRACE_LIMIT:].rstrip()
    return "…\n" + (end.partition("\n")[2] or end.partition(" ")[2] or end)


def _environment(finding: Finding, run: Run) -> Iterator[str]:
    yield "## Environment"
    rows = []
    for name in finding.by_target:
        target = run.targets.get(name, TargetRun(status="unavailable"))
        device = (target.device or "GPU") if ":gpu:" in name else "CPU"
        facts = [target.version, target.python, target.numpy, device, reading.evidence_text(finding, name)]
        rows.append([f"`{name}`", *map(markdown_text, facts)])
    yield markdown_table(["target", "version", "Python", "NumPy", "device", "replays"], rows)
    machine = run.machine
    switches = finding.settings.model_dump(exclude_defaults=True, exclude={"threads"})
    details = {
        "Platform": machine.platform,
        "CPU": f"{machine.cpu}, {reading.counted(machine.cores, 'core')}" if machine.cpu else "",
        "Threads": str(finding.settings.threads),
        "Settings": ", ".join(f"{name}={value}" for name, value in switches.items()),
        "Flags": ", ".join(f"{name}={value}" for name, value in machine.flags.items()) or "none",
    }
    yield "\n".join(f"- {label}: {markdown_text(text, 2000)}" for label, text in details.items() if text)


def _blocks(finding: Finding, reproducer: str, run: Run) -> Iterator[str]:
    yield f"# {markdown_text(finding.title, 250)}"
    yield from account(finding, run)
    if finding.source:
        yield from _own_lines(finding.source)
    yield "## Reproducer"
    steady = finding.confirmed and not reading.is_unsteady(finding)
    yield f"The script exits non-zero {'while the bug is there' if steady else 'if it meets the bug'}."
    yield markdown_block(reproducer, "python")
    if finding.difference:
        yield from _difference(finding.difference, bool(finding.own.function))
    if finding.trace:
        trace = markdown_block(_end_of(finding.trace))
        yield f"<details><summary>Trace</summary>\n\n{trace}\n\n</details>"
    if finding.not_cures:
        yield markdown_text(f"It still fails without {', '.join(finding.not_cures)}.", 2000)
    yield from _cross_check(finding, run)
    yield from _environment(finding, run)
    tool = markdown_text(f"tensorparity {run.tool_version}")
    hits = reading.counted(finding.hits, "hit")
    yield f"Found by {tool} as `{finding.id}` ({finding.kind}; {hits} in this run)."


def finding_page(finding: Finding, reproducer: str, run: Run) -> str:
    return "\n\n".join(_blocks(finding, reproducer, run)) + "\n"
