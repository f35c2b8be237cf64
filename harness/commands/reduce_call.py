"""`tensorparity reduce`, for a case of `check`: a run that has only that case, and investigates it."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import typer

from harness.calls.subject import Named
from harness.campaign.checking import CheckPlan, run_check
from harness.commands import options
from harness.commands.saved import Saved, old_builds
from harness.worker.pool import WorkerOptions
from oracles.function_case import FunctionCase, stored_text
from oracles.stored_file import write_text
from reports import overview, reading
from reports.escaping import one_line, printable
from reports.folder import finding_folder, load_files


def reduce_call(
    saved: Saved, named: Named, patterns: Sequence[str], workers: WorkerOptions, seconds: float, out: Path
) -> None:
    assert isinstance(saved.case, FunctionCase)
    say = partial(options.console().print, soft_wrap=True)
    patterns = patterns or list(map(str, saved.recorded_targets()))
    with tempfile.TemporaryDirectory(prefix="tensorparity-") as scratch:
        plan = CheckPlan(
            named, Path(scratch, "run"), 0, patterns, calls=0, workers=workers, builds=old_builds(workers),
            cases=[saved.case], stops_at_a_finding=True, investigation_seconds=seconds / 2,
        )  # fmt: skip
        run = run_check(plan, None, lambda *_: None, lambda _: None, catches_signals=False)
        files = next((load_files(finding_folder(plan.out, each.id)) for each in run.findings), None)
    if not files:
        missed = [
            f"on {name}: {record.reason or next(iter(record.limits), 'it did not run')}"
            for name, record in run.targets.items()
            if not record.programs and (record.status != "unavailable" or not run.versions())
        ]
        if checked := [name for name, record in run.targets.items() if record.programs]:
            say(f"nothing to reduce: the case was run on {', '.join(checked)} and shows no mismatch")
        for reason in (*missed, *overview.doubts(run)):
            say(f"NOT CHECKED {one_line(reason)}")
        raise typer.Exit(3 if missed or overview.doubts(run) else 0)
    finding, reproducer = files.finding, out.with_suffix(".py")
    write_text(out, stored_text(files.case))
    write_text(reproducer, files.reproducer)
    say(printable(f"{finding.targets[0]}: {finding.title}\n\n{finding.listing}\n\n{finding.message}"))
    if finding.source:
        say(printable(finding.source.summary))
    say(f"wrote {out} and {reproducer}{', which fails in a fresh process' * finding.confirmed}")
    for line in filter(None, [*reading.caveats(finding).values(), reading.cause_text(finding)]):
        say(printable(line))
    for place, workaround in enumerate(reading.workarounds(finding)):
        say(printable(f"{'or' if place else 'Workaround:'} {workaround}"))
