"""A night's `summary.md`: the verdict of each part, and then the summaries of their runs."""

from collections.abc import Iterator, Sequence

from harness.nightly.rules import GREEN, REGRESSED, Part, night_status
from oracles.stored_file import read_text
from reports.escaping import markdown_block, markdown_table, markdown_text
from reports.summary import SIZE_LIMIT, cut_to

_MOST_REGRESSIONS = 200
_MOST_TEXT = 1500


def colour(status: int) -> str:
    return {GREEN: "green", REGRESSED: "red"}.get(status, "red, not trusted")


def _regressions(part: Part) -> Iterator[str]:
    yield f"## Regressions of {part.name}"
    shown = list(part.regressions.items())[:_MOST_REGRESSIONS]
    yield "\n".join(f"- `{id}`: {markdown_text(title, 200)}" for id, title in shown)
    if left_out := len(part.regressions) - len(shown):
        yield f"And {left_out:,} more in `{part.name}/report.html`."
    if part.token:
        yield "To accept them all, give this token to the workflow's input `accept`, or add to the command:"
        yield markdown_block(f"--accept {part.token}", "sh")


def _verdicts(parts: Sequence[Part], notes: Sequence[str]) -> Iterator[str]:
    yield f"# tensorparity nightly: {colour(night_status(parts))}"
    rows = ([part.name, f"**{colour(part.status)}**", markdown_text(part.text, _MOST_TEXT)] for part in parts)
    yield markdown_table(["part", "verdict", "why"], rows)
    yield "\n".join(f"- {markdown_text(note)}" for note in notes)
    for part in parts:
        yield from _regressions(part) if part.regressions else ()


def _run_summary(part: Part, room: int) -> str:
    if not part.folder or not (file := part.folder / "summary.md").exists():
        return ""
    return f"---\n\nThe run in the folder `{part.name}`:\n\n{cut_to(room, read_text(file)).rstrip()}"


def night_summary(parts: Sequence[Part], notes: Sequence[str]) -> str:
    verdicts = "\n\n".join(filter(None, _verdicts(parts, notes)))
    room = (SIZE_LIMIT - len(verdicts.encode())) // (len(parts) + 1)
    return "\n\n".join(filter(None, [verdicts, *(_run_summary(part, room) for part in parts)])) + "\n"
