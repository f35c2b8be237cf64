"""`docs/bugs.md`: the shipped known issues, by cause. `harness.survey` writes it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from harness.backends import backends
from harness.backends.site import Target
from harness.backends.targets import all_targets
from oracles.case import Settings
from reports.escaping import markdown_table, markdown_text
from reports.known import KnownIssue

_HEAD = """\
# Bugs found

These are the {count} shipped [known issues](known-issues.md), seen on x86-64 CPUs. They are grouped by
the simplest mode that shows them, and by the [switches](triage.md#cures) that cure them; both are measured, and
`python -m harness.survey --write` makes this page. Rows that share their cures are probably faults of one pass, and
some may be one fault. The division into rows and their descriptions are model-labelled, and no maintainer has
confirmed those without a report. An empty last column means that no report is known, not that there is none.

A name links to the reproducer, or else to the case, which `tensorparity replay` runs.
"""


class Place(NamedTuple):
    target: Target
    cures: tuple[str, ...]

    def __str__(self) -> str:
        where = f"{backends()[self.target.framework].title} {self.target.mode}"
        if self.cures:
            return f"{where}, cured without {' or '.join(self.cures)}"
        return f"{where}, cured by no switch" if self.target.compiled else where


def first_target(issue: KnownIssue) -> Target:
    return next(target for target in all_targets() if issue.names(str(target)))


def cause_of_entry(issue: KnownIssue) -> Place:
    return Place(first_target(issue), tuple(issue.cures))


def by_cause(issues: Sequence[KnownIssue]) -> list[KnownIssue]:
    return sorted(
        issues, key=lambda each: (all_targets().index(first_target(each)), not each.cures, each.cures, each.id)
    )


def _row(issue: KnownIssue, reproducers: Path) -> list[str]:
    has_script = (reproducers / f"{issue.id}.py").exists()
    link = f"bugs/{issue.id}.py" if has_script else f"../reports/shipped/{issue.case}"
    reason = markdown_text(issue.reason) + (" Only on some CPUs." if issue.depends_on_cpu else "")
    return [f"[{issue.id}]({link})", f"`{issue.versions}`", reason, f"[report]({issue.link})" if issue.link else ""]


def _blocks(issues: Sequence[KnownIssue], reproducers: Path) -> Iterator[str]:
    yield _HEAD.format(count=len(issues)).rstrip()
    for place, entries in groupby(by_cause(issues), cause_of_entry):
        yield f"## {place}"
        switches = backends()[place.target.framework].switches(place.target, Settings())
        if place.cures:
            yield "Workaround: " + ", or ".join(f"`{switches[name].workaround}`" for name in place.cures) + "."
        yield markdown_table(["bug", "seen in", "what is wrong", "upstream"], (_row(e, reproducers) for e in entries))


def bugs_page(issues: Sequence[KnownIssue], reproducers: Path) -> str:
    return "\n\n".join(_blocks(issues, reproducers)) + "\n"
