"""`docs/bugs.md`: the shipped known issues, in the order that reports give to findings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from harness.backends import backends
from harness.backends.targets import parse_target
from harness.triage.shipped import Entry
from harness.triage.trails import workarounds
from oracles.case import Settings
from reports.escaping import markdown_table, markdown_text
from reports.finding import Evidence, Finding
from reports.known import Measured
from reports.rank import Tier, rank, standing, why_low

_HEAD = """\
# Bugs found

These are the {count} shipped [known issues](known-issues.md), seen on x86-64 CPUs.
They have the [order](reports.md#order) of a run's findings: first what maintainers are most likely to fix.
Each has the simplest mode that shows it, and the
[switches](#workarounds) that cure it; both are measured, and `python -m harness.survey --write` makes this page.
A row is what one fix would mend, as far as the frameworks' source and experiments tell. The division into rows, their
descriptions and their matches to reports are model-labelled, and no maintainer has confirmed those without a report.
Reports are known for {linked}. An empty last column means that no report is known, not that there is none.

A name links to the reproducer, or else to the case, which `tensorparity replay` runs. The numbers after it link to
other forms of the bug. A row describes the first form, unless that is ranked low and another needs less.
"""
_TITLES = {
    Tier.NAMED_PASS: "Everyday code, with a named pass",
    Tier.EVERYDAY: "Other everyday code",
    Tier.EXOTIC: "Exotic code",
    Tier.EDGE: "NaN, infinity, empty tensors and invalid programs",
}


def _as_finding(name: str, measured: Measured) -> Finding:
    return Finding(
        id=name,
        title="",
        kind=measured.kind,
        operations=len(measured.signature.steps),
        signature=measured.signature,
        targets=[measured.target],
        by_target={measured.target: Evidence()},
        reduced=True,
        cures=workarounds(measured.target, Settings(), measured.cures),
    )


def _plainest_form(entry: Entry, measured: Mapping[str, Measured]) -> Finding:
    """A bug needs only what all of its forms need. Among the everyday ones the first stands for it, cured or not."""
    forms = (_as_finding(name, measured[name]) for name in entry.cases)
    return min(forms, key=lambda form: max(standing(form)[0], Tier.EVERYDAY))


def _mode(form: Finding) -> str:
    target = parse_target(form.targets[0])
    return f"{backends()[target.framework].title} {target.mode}"


def _row(entry: Entry, form: Finding, versions: str, reproducers: Path) -> list[str]:
    links = [
        f"bugs/{name}.py" if (reproducers / f"{name}.py").exists() else f"../reports/shipped/cases/{name}.json"
        for name in entry.cases
    ]
    names = " ".join(f"[{number if number > 1 else entry.id}]({link})" for number, link in enumerate(links, 1))
    remarks = [markdown_text(entry.reason), "Only on some CPUs." * entry.depends_on_cpu, why_low(form)]
    return [
        names,
        f"{_mode(form)} `{versions}`",
        " ".join(filter(None, remarks)),
        " or ".join(f"`{name}`" for name in form.cures),
        f"[report]({entry.link})" if entry.link else "",
    ]


def _workarounds(forms: Iterable[Finding]) -> str:
    rows = {(_mode(form), f"`{name}`", f"`{line}`") for form in forms for name, line in form.cures.items()}
    return markdown_table(["mode", "switch", "to turn it off"], sorted(rows))


def _blocks(entries: Sequence[Entry], measured: Mapping[str, Measured], reproducers: Path) -> Iterator[str]:
    yield _HEAD.format(count=len(entries), linked=sum(bool(entry.link) for entry in entries)).rstrip()
    ranked = sorted(((entry, _plainest_form(entry, measured)) for entry in entries), key=lambda pair: rank(pair[1]))
    for tier, together in groupby(ranked, lambda pair: standing(pair[1])[0]):
        yield f"## {_TITLES[tier]}"
        rows = (_row(entry, form, measured[form.id].versions, reproducers) for entry, form in together)
        yield markdown_table(["bug", "seen in", "what is wrong", "cured without", "upstream"], rows)
    yield "## Workarounds"
    yield _workarounds(form for _, form in ranked)


def bugs_page(entries: Sequence[Entry], measured: Mapping[str, Measured], reproducers: Path) -> str:
    return "\n\n".join(_blocks(entries, measured, reproducers)) + "\n"
