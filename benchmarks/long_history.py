"""Time the same replay with a history of one night, and with one of many."""

import argparse
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.campaigns import fuzzing
from harness.given.case_folder import load_cases
from reports.finding import Evidence, Finding, FindingFiles
from reports.folder import load_run
from reports.history import History
from reports.run import Run, TargetRun

_TARGET = "torch:cpu:eager"
_EXAMPLES = Path(__file__).parents[1] / "harness" / "examples"


def write_history(path: Path, nights: int, count: int) -> None:
    """Every finding is open on every night."""
    cases, seen = list(load_cases(_EXAMPLES).values()), {_TARGET: Evidence(status="ongoing", reproduced=1, tried=1)}
    findings = [
        Finding(id=f"torch-{number}", title="", targets=[_TARGET], kind="value", operations=1, by_target=seen)
        for number in range(count)
    ]
    files = [FindingFiles(finding, cases[number % len(cases)], "") for number, finding in enumerate(findings)]
    targets = {_TARGET: TargetRun(status="ran", version="2.0.0")}
    with History(path) as history:
        for night in range(nights):
            started = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=night)
            run = Run(id=str(night), seed=night, started=started, state="finished", targets=targets, findings=findings)
            history.record(run, () if night else files)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.long_history", description=__doc__)
    parser.add_argument("--nights", type=int, default=300)
    parser.add_argument("--findings", type=int, default=1000)
    options = parser.parse_args()
    for nights in (1, options.nights):
        with TemporaryDirectory() as scratch:
            history, out = Path(scratch) / "history", Path(scratch) / "run"
            write_history(history, nights, options.findings)
            began = time.monotonic()
            with fuzzing(out, ["--programs=0", "--jobs=1", f"--target={_TARGET}", f"--history={history}"]) as campaign:
                campaign.wait()
            seconds = time.monotonic() - began
            replayed = sum(finding.status == "fixed" for finding in load_run(out).findings)
        print(f"{nights:4} nights: {replayed} cases replayed in {seconds:.1f} s")


if __name__ == "__main__":
    main()
