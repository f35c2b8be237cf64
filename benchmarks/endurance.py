"""Run one long campaign, and report its speed, its memory, and whether either drifts."""

import argparse
import contextlib
import sys
import time
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.campaigns import fuzzing
from benchmarks.speed import tabulate
from harness.backends import backends
from reports.folder import load_run
from reports.overview import time_text
from reports.run import TargetRun

_SAMPLE_SECONDS = 5.0
_PARTS = 4


class Sample(NamedTuple):
    gigabytes: float
    targets: dict[str, TargetRun]


def tree_gigabytes(root: psutil.Process) -> float:
    """Of the process and all that it has started. A page that several share counts once."""
    total = 0
    for process in (root, *root.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e9


def drift(samples: Sequence[Sample], parts: int = _PARTS) -> dict[str, list[float]]:
    """For each part of the run: memory, and each target's CPU milliseconds for one program."""
    spans = list(pairwise((len(samples) - 1) * part // parts for part in range(parts + 1)))
    memory = [[sample.gigabytes for sample in samples[start : stop + 1]] for start, stop in spans]
    rows = {"mean GB": [sum(each) / len(each) for each in memory], "peak GB": list(map(max, memory))}
    for name in samples[-1].targets:
        ends = [(samples[start].targets[name], samples[stop].targets[name]) for start, stop in spans]
        rows[name] = [1000 * (b.cpu_seconds - a.cpu_seconds) / max(b.programs - a.programs, 1) for a, b in ends]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.endurance", description=__doc__)
    parser.add_argument("--time", default="1h")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path(f"runs/endurance-{datetime.now():%Y%m%d-%H%M%S}"))
    parser.add_argument("--compare", action="store_true", help="compare this environment with itself")
    options = parser.parse_args()
    samples: list[Sample] = []
    arguments = [f"--time={options.time}", f"--seed={options.seed}", "--jobs=2", "--target=*:cpu:*"]
    if options.compare:
        arguments += [f"--old={name}={sys.executable}" for name, backend in backends().items() if not backend.optional]
    with fuzzing(options.out, arguments, verb="compare" if options.compare else "fuzz") as campaign:
        while campaign.poll() is None:
            if (options.out / "run.json").exists():
                samples.append(Sample(tree_gigabytes(psutil.Process(campaign.pid)), load_run(options.out).targets))
            time.sleep(_SAMPLE_SECONDS)
    tabulate("Rates per CPU-second of exploration", load_run(options.out).targets)
    print("\nBy quarter: memory of all processes, and CPU milliseconds a program")
    for name, figures in drift(samples).items():
        print(f"{name:20}{''.join(f'{figure:10.1f}' for figure in figures)}")
    print(f"\n{time_text(load_run(options.out))} The exit status was {campaign.returncode}.")
    print(f"the run is in {options.out}")


if __name__ == "__main__":
    main()
