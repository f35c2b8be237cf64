"""Tell a planted fault's findings from the real bugs that the same run meets."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchmarks.faults import planting_variables
from benchmarks.faults.fault import Fault
from harness.backends.site import Target
from harness.backends.targets import parse_target
from harness.check.case import check_case
from harness.worker.pool import WorkerPool
from oracles.case import Case
from oracles.case_file import load_case
from oracles.errors import InputError
from reports.finding import Finding
from reports.folder import finding_folder, load_finding, load_run

_REPRODUCER_SECONDS = 300


def passes(pool: WorkerPool, case: Case, target: Target) -> bool:
    verdict = check_case(pool, case, target)
    return not verdict.mismatches and not verdict.limit


class Replayer:
    """A cheap first filter, which also works on a run in progress: replay each saved case in `pool`."""

    def __init__(self, pool: WorkerPool, run: Path) -> None:
        self.pool, self.run = pool, run
        self._answers: dict[tuple[str, bytes], bool] = {}

    def saved_findings(self) -> Iterator[Finding]:
        for file in sorted(self.run.glob("findings/*/finding.json")):
            try:
                yield load_finding(file.parent).finding
            except (InputError, OSError):  # the run has just merged it into another
                continue

    def passes(self, finding: Finding) -> bool:
        file, target = finding_folder(self.run, finding.id) / "case.json", finding.targets[0]
        try:
            key, case = (target, file.read_bytes()), load_case(file)
        except (InputError, OSError):
            return False
        if key not in self._answers:
            self._answers[key] = passes(self.pool, case, parse_target(target))
        return self._answers[key]

    def candidates(self) -> list[Finding]:
        """Of the finished run's findings, those that pass."""
        return list(filter(self.passes, load_run(self.run).findings))


def _script_fails(script: Path, variables: Mapping[str, str]) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        finished = subprocess.run(
            [sys.executable, script.resolve()],
            capture_output=True,
            cwd=scratch,
            env={**os.environ, **variables, "TORCHINDUCTOR_CACHE_DIR": scratch},
            timeout=_REPRODUCER_SECONDS,
            check=False,
        )
    return finished.returncode != 0


def attributed(fault: Fault, run: Path, candidates: Sequence[Finding]) -> list[Finding]:
    """The candidates whose `repro.py` fails with the fault and passes without."""
    if fault.in_reference:  # the wrong value is written into repro.py, so only the replay can tell
        return list(candidates)

    def shows(script: Path) -> bool:
        return _script_fails(script, planting_variables(fault)) and not _script_fails(script, {})

    return [finding for finding in candidates if shows(finding_folder(run, finding.id) / "repro.py")]
