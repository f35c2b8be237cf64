"""The commands that only read and write records: `report`, `merge` and `known add`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.backends.targets import target_names
from harness.commands import options
from harness.commands.saved import load_one
from harness.merge.runs import merge_runs
from harness.triage.baseline import changes_since
from harness.triage.sameness import whole_match
from harness.triage.statuses import load_with_statuses
from oracles.case import Case
from oracles.errors import InputError
from reports.folder import run_folder
from reports.known import add_known
from reports.publish import publish
from reports.run import FailOn
from reports.terminal import closing_summary


def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")],
    baseline: Annotated[Path | None, typer.Option(metavar="RUN", help="Show what changed since this run.")] = None,
) -> None:
    """Write a run's reports again."""
    loaded, folder = load_with_statuses(run), run_folder(run)
    publish(folder, loaded, changes_since(load_with_statuses(baseline), loaded) if baseline else None)
    options.console().print(closing_summary(loaded, folder), crop=False)


def merge(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders, such as the shards of one night.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the joined run.")],
    history: options.HistoryFile = None,
    fail_on: Annotated[FailOn, typer.Option(help="`open` also fails on ongoing findings.")] = "new",
) -> None:
    """Join runs into one, with each finding once."""
    merged = merge_runs(runs, out, history, fail_on)
    options.console().print(closing_summary(merged, out), crop=False)
    raise typer.Exit(merged.exit_status())


def known_add(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A finding folder.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it need not fail a run.")],
    known: Annotated[Path, typer.Option(metavar="FILE", help="The file to add to.")] = Path("known.toml"),
    link: Annotated[str, typer.Option(metavar="URL", help="The upstream report.")] = "",
) -> None:
    """Turn a finding into a known issue."""
    _, case, recorded = load_one(path.parent if path.name == "case.json" else path)
    if recorded is None:
        raise InputError(f"{path}: not a finding folder: it has no finding.json")
    if not isinstance(case, Case):
        raise InputError(
            f"{path}: is a finding of check, and known issues are for drawn programs. "
            "Give check a --history: a finding that it has seen before is ongoing, and does not fail the run"
        )
    finding = recorded.finding
    versions = [recorded.targets[name].version for name in finding.targets if name in recorded.targets]
    version = next(filter(None, versions), "0")
    add_known(known, finding, whole_match(finding), case, version, reason, link, target_names())
    options.console().print(f"added {finding.id} to {known}; use it with --known {known}", soft_wrap=True)
