"""Count the programs that one build of tensorparity checks on a target, from an empty cache. It needs Linux."""

import argparse
import contextlib
import ctypes
import json
import mmap
import os
import struct
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import psutil

from benchmarks.campaigns import COMMAND
from benchmarks.tables import print_head, print_row

_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER; without it, the time of a worker whose parent was killed would be lost
_TICK_SECONDS = 0.2


def _descendants_seconds(process: psutil.Process) -> float:
    """Of the living and the dead. `Process.children` would read every process of the machine, five times a second."""
    times = process.cpu_times()
    seconds = times.children_user + times.children_system
    with contextlib.suppress(OSError, psutil.Error):
        for listing in Path(f"/proc/{process.pid}/task").glob("*/children"):
            for child in map(psutil.Process, map(int, listing.read_text().split())):
                seconds += sum(child.cpu_times()[:2]) + _descendants_seconds(child)
    return float(seconds)


def run_on_cpu_time(command: Sequence[str]) -> float:
    """Returns the CPU-seconds that it took in all."""
    ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as cache, tempfile.NamedTemporaryFile() as file:
        file.truncate(8)
        clock, seconds = mmap.mmap(file.fileno(), 8), 0.0
        variables = {
            "XDG_CACHE_HOME": cache,
            "TMPDIR": cache,  # where inductor keeps its precompiled headers
            "PYTHONPATH": str(Path(__file__).with_name("clock")),
            "TENSORPARITY_BENCHMARK_CLOCK": file.name,
        }
        with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL) as campaign:
            while campaign.poll() is None:
                seconds = max(seconds, _descendants_seconds(psutil.Process()))
                clock[:] = struct.pack("d", seconds)
                time.sleep(_TICK_SECONDS)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cpu_time", description=__doc__)
    parser.add_argument("out", type=Path, help="the run's folder")
    parser.add_argument("--command", default=str(COMMAND), help="the `tensorparity` of another installation")
    parser.add_argument("--target", default="torch:cpu:inductor")
    parser.add_argument("--time", default="4m")
    parser.add_argument("--seed", default="1")
    options = parser.parse_args()
    asked = [f"--{name}={vars(options)[name]}" for name in ("out", "target", "time", "seed")]
    seconds = run_on_cpu_time([options.command, "fuzz", "--jobs=1", *asked])
    run = json.loads((options.out / "run.json").read_text())
    target, statuses = run["targets"][options.target], Counter(finding["status"] for finding in run["findings"])
    print_head("CPU-seconds", "of triage", "programs", "operations in each", "screened", "findings")
    print_row(
        f"{seconds:.0f}",
        f"{target['triage_seconds']:.0f}",
        target["programs"],
        f"{target['operations'] / target['programs']:.1f}",
        sum(way["programs"] for name, way in target["ways"].items() if name.endswith("screened")),
        ", ".join(f"{count} {status}" for status, count in statuses.most_common()),
    )


if __name__ == "__main__":
    main()
