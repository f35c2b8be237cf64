"""`docs/bugs.md`: the shipped known issues, by the mode and the cures of the first case of each."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from harness.backends import backends
from harness.backends.targets import mode_of, parse_target, target_names
from harness.triage.shipped import Entry
from harness.triage.trails import workarounds
from oracles.case import Settings
from reports.escaping import markdown_table, markdown_text
from reports.known import Measured

_HEAD = """\
# Bugs found

These are the {count} shipped [known issues](known-issues.md), seen on x86-64 CPUs. They are grouped by
the simplest mode that shows them, and by the [switches](triage.md#cures) that cure them; both are measured, and
`python -m harness.survey --write` makes this page. A row is what one fix would mend, as far as the frameworks' source
and experiments tell. The division into rows and their descriptions are model-labelled, and no maintainer has
confirmed those without a report. An empty last column means that no report is known, not that there is none.

A name links to the reproducer, or else to the case, which `tensorparity replay` runs. The numbers after it link to
other forms of the bug.
"""


class _Place(NamedTuple):
    order: tuple[int, bool]
    target: str
    cures: tuple[str, ...]

    def __str__(self) -> str:
        target = parse_target(self.target)
        where = f"{backends()[target.framework].title} {target.mode}"
        if self.cures:
            return f"{where}, cured without {' or '.join(self.cures)}"
        return f"{where}, cured by no switch" if mode_of(target).compiled else where


def _place(measured: Measured) -> _Place:
    order = target_names().index(measured.target), not measured.cures
    return _Place(order, measured.target, tuple(sorted(measured.cures)))


def _row(entry: Entry, measured: Measured, reproducers: Path) -> list[str]:
    links = [
        f"bugs/{name}.py" if (reproducers / f"{name}.py").exists() else f"../reports/shipped/cases/{name}.json"
        for name in entry.cases
    ]
    names = " ".join(f"[{number if number > 1 else entry.id}]({link})" for number, link in enumerate(links, 1))
    reason = markdown_text(entry.reason) + (" Only on some CPUs." if entry.depends_on_cpu else "")
    return [names, f"`{measured.versions}`", reason, f"[report]({entry.link})" if entry.link else ""]


def _blocks(entries: Sequence[Entry], measured: Mapping[str, Measured], reproducers: Path) -> Iterator[str]:
    yield _HEAD.format(count=len(entries)).rstrip()
    in_order = sorted(entries, key=lambda entry: (_place(measured[entry.id]), entry.id))
    for place, together in groupby(in_order, lambda entry: _place(measured[entry.id])):
        yield f"## {place}"
        if lines := workarounds(place.target, Settings(), place.cures).values():
            yield "Workaround: " + ", or ".join(f"`{line}`" for line in lines) + "."
        rows = (_row(entry, measured[entry.id], reproducers) for entry in together)
        yield markdown_table(["bug", "seen in", "what is wrong", "upstream"], rows)


def bugs_page(entries: Sequence[Entry], measured: Mapping[str, Measured], reproducers: Path) -> str:
    return "\n\n".join(_blocks(entries, measured, reproducers)) + "\n"
