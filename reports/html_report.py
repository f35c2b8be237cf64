"""`report.html`: one file that needs no network."""

import base64
import functools
import hashlib
from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from reports import coverage, drawings, matrix, overview, reading
from reports.changes import Changes, no_change_text
from reports.escaping import printable, web_link
from reports.rank import why_low
from reports.repeats import one_row_each, without_repeats
from reports.run import Run


class Attached(NamedTuple):
    """From a finding's folder."""

    reproducer: str
    bug_report: str


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@functools.cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("reports"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(coverage=coverage, drawings=drawings, matrix=matrix, overview=overview, reading=reading)
    environment.filters.update(web_link=web_link, why_low=why_low, thousands="{:,}".format)
    return environment.get_template("report.html")


def html_report(run: Run, changes: Changes, attached: Mapping[str, Attached]) -> str:
    script = (files("reports") / "templates" / "report.js").read_text(encoding="utf-8")
    return _template().render(
        run=without_repeats(run),
        repeats={shown.id: [each.id for each in rest] for shown, *rest in one_row_each(run)},
        titles={finding.id: finding.title for finding in run.findings},
        changes=changes,
        no_change=no_change_text(run, changes),
        attached=attached,
        script=Markup(script),
        # The page's policy lets this script run, and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
