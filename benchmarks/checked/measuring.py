"""Run `tensorparity check` on one subject, and watch it from outside."""

import contextlib
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from benchmarks.campaigns import fuzzing, status_of
from benchmarks.checked.subjects import Subject
from benchmarks.endurance import tree_gigabytes
from oracles.errors import InputError
from reports.folder import load_finding, load_run
from reports.run import Run

_LOOK_SECONDS = 0.25


class Measured(NamedTuple):
    status: int  # of an interrupted run, by what it had found
    seconds: float
    first_finding: float | None  # seconds from the command's start
    titles: list[str]  # with any problem that makes the run untrusted
    calls: int
    unsupported: int
    gigabytes: float  # the peak of all its processes together
    run: Run


def measure(
    subject: Subject,
    out: Path,
    options: Sequence[str],
    *,
    until: Literal["end", "found", "reduced"] = "end",
    weighs: bool = True,
) -> Measured:
    """Raises RuntimeError, with the command's last words, if it leaves no run. Weighing its memory is costly."""
    if (out / "run.json").exists():
        shutil.rmtree(out)  # an earlier run's findings would count as found at once
    names = [subject.function, f"--inputs={subject.inputs}"]
    names += [f"--reference={subject.reference}"] if subject.reference else []
    started, first_finding, peak = time.monotonic(), None, 0.0
    with fuzzing(out, [*names, *subject.options, *options], verb="check") as process:
        root, running = psutil.Process(process.pid), True
        while running:
            time.sleep(_LOOK_SECONDS)
            running = process.poll() is None
            files = list(out.glob("findings/*/finding.json"))
            if files and first_finding is None:
                first_finding = time.monotonic() - started
            with contextlib.suppress(psutil.Error):
                peak = max(peak, tree_gigabytes(root) if weighs else 0.0)
            if any(until == "found" or (until == "reduced" and _is_reduced(file)) for file in files):
                break
    seconds, run = time.monotonic() - started, load_run(out)
    return Measured(
        status=status_of(out) if running else process.returncode,
        seconds=seconds,
        first_finding=first_finding,
        titles=[finding.title for finding in run.findings] + run.problems,
        calls=sum(target.programs for target in run.targets.values()),
        unsupported=sum(target.unsupported for target in run.targets.values()),
        gigabytes=peak,
        run=run,
    )


def _is_reduced(file: Path) -> bool:
    try:
        return load_finding(file.parent).finding.reduced
    except InputError:  # the run has just merged it into another
        return False
