"""Plant each regression that looks like a known issue, and see that it fails the run and is never filed as known."""

import argparse
import shlex
import sys
import time
from collections.abc import Iterator
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from benchmarks.attribution import Replayer, passes
from benchmarks.campaigns import fuzzing, status_of
from benchmarks.faults import regression_variables
from benchmarks.faults.lookalikes import REGRESSIONS, Regression
from harness.backends.targets import parse_target
from harness.triage.grouping import group
from harness.triage.shipped import shipped_known
from harness.triage.trails import Observations
from harness.worker.pool import WorkerPool
from oracles.case import Case
from reports.folder import load_run
from reports.observation import load_observations


class Score(NamedTuple):
    status: int
    found_after: float | None
    findings: int  # that are new, and pass without the regression
    known: int  # mismatches that were filed as known
    misfiled: list[str]  # the known issues that took a mismatch which passes without the regression

    def __str__(self) -> str:
        when = "MISSED" if self.found_after is None else f"{self.found_after:5.0f} s"
        wrong = f"MISFILED under {' '.join(self.misfiled)}" if self.misfiled else "none misfiled"
        return f"exit {self.status}  {when}  {self.findings:2} findings  {self.known:3} known mismatches, {wrong}"


def _filed_as_known(stock: WorkerPool, out: Path) -> Iterator[tuple[str, bool]]:
    """For each such mismatch: its known issue, and whether the case as it was met passes without the regression."""
    logged, cases = load_observations(out)
    observations = Observations(logged)
    for each in group(observations, shipped_known(), {}, load_run(out).versions()).groups:
        for one in each.filed:
            met = one.trail.isolated or one.trail.first
            if one.known and isinstance(case := cases[met.case], Case):
                yield one.known.issue.id, passes(stock, case, parse_target(met.target))


def hunt(regression: Regression, stock: WorkerPool, out: Path, options: list[str], linger: float) -> Score:
    """The run goes on for `linger` seconds after the regression has a reduced finding, to meet it again."""
    scope = [f"--target={regression.target}", f"--family={regression.family}", "--jobs=1", "--no-cross-check"]
    on_stock, stop_at = Replayer(stock, out), float("inf")
    with fuzzing(out, [*scope, *options], regression_variables(regression)) as campaign:
        while campaign.poll() is None and time.monotonic() < stop_at:
            time.sleep(1)
            reduced = (finding for finding in on_stock.saved_findings() if finding.reduced and not finding.known)
            if stop_at == float("inf") and any(map(on_stock.passes, reduced)):
                stop_at = time.monotonic() + linger
    own = [finding for finding in on_stock.candidates() if finding.status == "new"]
    known = list(_filed_as_known(stock, out))
    found_after = min((finding.found_after for finding in own), default=None)
    return Score(status_of(out), found_after, len(own), len(known), [name for name, planted in known if planted])


def seconds_to_report(regression: Regression, out: Path, options: list[str]) -> float | None:
    """From the command's start until `compare` has a regression, with `--op` naming the function."""
    out.parent.mkdir(parents=True, exist_ok=True)
    python, framework = out.with_name(f"{out.name}-python"), parse_target(regression.target).framework
    variables = [f"{name}={value}" for name, value in regression_variables(regression).items()]
    python.write_text(f'#!/bin/sh\nexec {shlex.join(["env", *variables, sys.executable])} "$@"\n')
    python.chmod(0o755)
    builds = [f"--old={framework}={sys.executable}", f"--new={framework}={python}", f"--op={regression.function}"]
    began = time.monotonic()
    with fuzzing(out, [*builds, f"--target={framework}:cpu:*", *options], verb="compare") as campaign:
        while campaign.poll() is None:
            time.sleep(0.5)
            if (out / "run.json").exists() and any(each.change == "regressed" for each in load_run(out).findings):
                return time.monotonic() - began
    return None


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lookalikes", description=__doc__)
    parser.add_argument("globs", nargs="*", metavar="GLOB", help="names of regressions (default: all)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=400, help="the most for one regression")
    parser.add_argument("--linger", type=float, default=30, help="seconds to go on for, once it is found")
    parser.add_argument("--out", type=Path, default=Path(f"runs/lookalikes-{datetime.now():%Y%m%d-%H%M%S}"))
    parser.add_argument("--compare", action="store_true", help="time `compare --op` on all the framework's modes")
    options = parser.parse_args()
    limits, failed = [f"--seed={options.seed}", f"--time={options.seconds}s"], False
    for name, regression in REGRESSIONS.items():
        if not any(fnmatchcase(name, glob) for glob in options.globs or ["*"]):
            continue
        if options.compare:
            seconds = seconds_to_report(regression, options.out / name, limits)
            print(f"{name:36}{'MISSED' if seconds is None else f'{seconds:5.0f} s'}", flush=True)
            failed = failed or seconds is None
        else:
            with WorkerPool() as stock:
                score = hunt(regression, stock, options.out / name, limits, options.linger)
            print(f"{name:36}{score}", flush=True)
            failed = failed or score.status != 1 or score.found_after is None or bool(score.misfiled)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
