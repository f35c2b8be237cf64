"""Run `fuzz --replace` on kernels with one bug each, and on correct ones. Start it in the repository's root."""

import argparse
import subprocess
import sys
import time
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks.campaigns import COMMAND, fuzzing, status_of
from benchmarks.kernels import BUGGY, CORRECT, Kernel
from reports.folder import finding_folder, load_run

_INTERPRETED = {"TRITON_INTERPRET": "1"}


def _passes_without_the_bug(kernel: Kernel, folder: Path) -> bool:
    command = [str(COMMAND), "replay", str(folder), kernel._replace(bug="").option()]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def hunt(kernel: Kernel, out: Path, options: list[str]) -> tuple[bool, str]:
    """The time is from the command's start to the first mismatch. The run stops at its first confirmed reproducer."""
    began = time.time()
    with fuzzing(out, [kernel.option(), *options], _INTERPRETED) as campaign:
        while campaign.poll() is None and not (
            (out / "run.json").exists() and any(f.confirmed for f in load_run(out).findings)
        ):
            time.sleep(0.5)
    run = load_run(out)
    if not run.findings or status_of(out) != 1:
        return False, f"MISSED, exit {status_of(out)}"
    best = max(run.findings, key=lambda finding: (finding.confirmed, finding.reduced))
    seconds = run.started.timestamp() - began + min(finding.found_after for finding in run.findings)
    its_own = _passes_without_the_bug(kernel, finding_folder(out, best.id))
    return its_own, f"{seconds:4.0f} s  {'' if its_own else 'NOT ITS BUG  '}{best.title.partition(': ')[2]}"


def endure(kernel: Kernel, out: Path, options: list[str]) -> tuple[bool, str]:
    with fuzzing(out, [kernel.option(), *options], _INTERPRETED) as campaign:
        campaign.wait()
    targets = load_run(out).targets.values()
    programs, declined = sum(each.programs for each in targets), sum(each.unsupported for each in targets)
    return (
        campaign.returncode == 0,
        f"exit {campaign.returncode}, {programs:,} programs, {declined:,} without a verdict",
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.own_kernels", description=__doc__)
    parser.add_argument("globs", nargs="*", metavar="GLOB", help="of MODULE:NAME.BUG (default: all)")
    parser.add_argument("--correct", action="store_true", help="run the correct kernels, for five minutes each")
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path(f"runs/kernels-{datetime.now():%Y%m%d-%H%M%S}"))
    options = parser.parse_args()
    seconds, failed = options.seconds or (300 if options.correct else 45), False
    limits = [f"--time={seconds}s", f"--seed={options.seed}", f"--jobs={options.jobs}"]
    for kernel in CORRECT if options.correct else BUGGY:
        name = kernel.option().rpartition("=")[2].removeprefix("benchmarks.kernels.")
        if any(fnmatchcase(name, glob) for glob in options.globs or ["*"]):
            good, outcome = (endure if options.correct else hunt)(kernel, options.out / name, limits)
            print(f"{name:46}{outcome}", flush=True)
            failed = failed or not good
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
