"""Run `tensorparity check` on one buried bug, until its finding is done."""

import contextlib
import re
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.campaigns import fuzzing
from reports.finding import Finding
from reports.folder import finding_folder, load_run

_LOOK_SECONDS = 0.3


class Checked(NamedTuple):
    finding: Finding | None
    lines: int  # of its reproducer, with the empty ones
    seconds: float  # of CPU time, in all its processes

    @property
    def stands_alone(self) -> bool:
        finding = self.finding
        return bool(finding and finding.confirmed and finding.source and not finding.source.why_not)


def cpu_seconds(root: psutil.Process) -> float:
    total = 0.0
    for process in (root, *root.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def checked(options: Sequence[str], variables: Mapping[str, str], out: Path, titled: str) -> Checked:
    """Until a finding has `titled` in its title. Raises RuntimeError if the command leaves no run."""
    if (out / "run.json").exists():
        shutil.rmtree(out)
    seconds, log = 0.0, out.with_name(f"{out.name}.log")
    with fuzzing(out, options, variables, verb="check") as process:
        root, is_done = psutil.Process(process.pid), False
        while not is_done and process.poll() is None:
            time.sleep(_LOOK_SECONDS)
            is_done = bool(re.search(f"\nreduced: [^:]*{titled}", log.read_text()))
            with contextlib.suppress(psutil.Error):
                seconds = max(seconds, cpu_seconds(root))
    found = [each for each in load_run(out).findings if titled in each.title]
    finding = max(found, key=lambda each: each.confirmed, default=None)
    lines = len((finding_folder(out, finding.id) / "repro.py").read_text().splitlines()) if finding else 0
    return Checked(finding, lines, seconds)
