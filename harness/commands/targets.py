"""`tensorparity targets`."""

import json
from typing import Annotated, Any

import typer
from rich.table import Table

from harness.backends.targets import all_targets, mode_of
from harness.check.probe import locate, probe
from harness.commands.options import Pythons, console, worker_options
from harness.worker.pool import WorkerPool
from reports.escaping import one_line


def targets(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False, python: Pythons = None
) -> None:
    """Show what can run here, with versions, and why the rest cannot."""
    with WorkerPool(worker_options(python)) as pool:
        # A mode that is no default may take long even for x + x.
        reports = {str(t): (probe if mode_of(t).default else locate)(pool, t).report for t in all_targets()}
    facts: dict[str, dict[str, Any]] = {
        name: {
            "available": report.status == "ran",
            "status": "available" if report.status == "ran" else report.status,
            **report.model_dump(include={"version", "device", "reason"}),
        }
        for name, report in reports.items()
    }
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    table = Table("target", "status", "version", "device, or reason", box=None)
    for name, fact in facts.items():
        table.add_row(name, fact["status"], one_line(fact["version"]), one_line(fact["reason"] or fact["device"]))
    console().print(table)
