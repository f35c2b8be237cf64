"""Measure throughput per target, the gain from a second job, and time to find a fault, beside a plain baseline."""

import argparse
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.baseline import Baseline
from benchmarks.campaigns import fuzzing, target_options
from benchmarks.faults import all_faults
from benchmarks.time_to_find import by_baseline, by_campaign, median_seconds
from harness.backends.site import Target
from harness.check.probe import this_machine
from harness.check.selection import select_targets
from harness.worker.pool import WorkerPool
from oracles.errors import InputError
from reports.folder import load_run
from reports.run import Run, TargetRun

PARTS = ("throughput", "baseline", "jobs", "faults")
_CPU_NOTE = "CPU-seconds include child processes and cover exploration only: not starting workers, triage or reports."


class Rates(NamedTuple):
    programs: int
    programs_per_cpu_second: float
    executions_per_cpu_second: float
    data_sets_per_program: float
    mean_operations: float
    sequences: int
    outside_framework: float  # the share of the CPU time


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def rates(record: TargetRun) -> Rates:
    return Rates(
        record.programs,
        _ratio(record.programs, record.cpu_seconds),
        _ratio(record.executions, record.cpu_seconds),
        _ratio(record.executions, record.programs),
        _ratio(record.operations, record.programs),
        record.sequences,
        _ratio(record.cpu_seconds - record.framework_seconds, record.cpu_seconds),
    )


def tabulate(title: str, records: Mapping[str, TargetRun]) -> dict[str, object]:
    print(f"\n{title}\n{'':20}programs  programs/s  executions/s  data sets  operations  sequences  outside")
    for name, record in records.items():
        print("{:20}{:8}{:12.2f}{:14.2f}{:11.1f}{:12.1f}{:11}{:9.0%}".format(name, *rates(record)), flush=True)
    return {name: rates(record)._asdict() for name, record in records.items()}


def _campaign(out: Path, targets: Sequence[Target], seed: int, seconds: float, jobs: int) -> Run:
    options = [f"--time={seconds}s", f"--seed={seed}", f"--jobs={jobs}", "--no-cross-check", *target_options(targets)]
    # A compiler cache of its own, or a second run of one seed would find its programs compiled.
    with TemporaryDirectory() as cache, fuzzing(out, options, {"XDG_CACHE_HOME": cache}) as campaign:
        campaign.wait()
    run = load_run(out)
    for problem in run.problems:
        print(f"warning: {out}: {problem}")
    return run


def throughput(targets: Sequence[Target], out: Path, seed: int, seconds: float) -> dict[str, object]:
    records = {
        str(target): _campaign(out / "-".join(target), [target], seed, seconds, jobs=1).targets[str(target)]
        for target in targets
    }
    return tabulate(f"Campaign, each target alone for {seconds:g} s; rates per CPU-second", records)


def baseline(targets: Sequence[Target], seed: int, seconds: float) -> dict[str, object]:
    with WorkerPool() as pool:
        plain = Baseline(pool, targets, seed)
        plain.run(seconds)
    title = f"Baseline, all targets in lockstep for {seconds:g} s; rates per CPU-second of that target's part"
    table = tabulate(title, plain.records())
    together = _ratio(sum(record.programs for record in plain.records().values()), plain.cpu_seconds)
    print(f"{together:.2f} programs per CPU-second, summed over the targets")
    return {"targets": table, "programs_per_cpu_second": together}


def second_job(targets: Sequence[Target], out: Path, seed: int, seconds: float) -> dict[str, object]:
    """Targets differ 5,000-fold in cost, so a sum of programs would only measure the cheapest one's share of time."""
    one, two = (_campaign(out / f"jobs-{jobs}", targets, seed, seconds, jobs).targets for jobs in (1, 2))
    gains = {name: _ratio(two[name].programs, record.programs) for name, record in one.items()}
    # The second run's programs, each priced at what it cost in the first.
    worth = sum(gain * one[name].cpu_seconds for name, gain in gains.items())
    overall = _ratio(worth, sum(record.cpu_seconds for record in one.values()))
    print(f"\nPrograms from two jobs against one, in {seconds:g} s: {overall:.2f} times, weighted by cost")
    for name, gain in gains.items():
        print(f"{name:20}{gain:8.2f}")
    return {"ratio": overall, "targets": gains}


def time_to_find(
    targets: Sequence[Target], out: Path, seed: int, count: int, cap: float, baseline_cap: float
) -> dict[str, object]:
    eligible = [fault for fault in all_faults().values() if fault.targets in set(map(str, targets))]
    faults = Random(seed).sample(eligible, min(count, len(eligible)))
    with WorkerPool() as stock, WorkerPool() as other_stock, ThreadPoolExecutor(1) as other_core:
        baseline_run = other_core.submit(by_baseline, faults, other_stock, targets, seed, baseline_cap)
        # A seed of its own for each, or all would share the luck of one stream's first programs.
        ours = [by_campaign(f, stock, targets, out / f.name, seed + place, cap) for place, f in enumerate(faults)]
        plain = [baseline_run.result().get(fault.name) for fault in faults]
    print(f"\nSeconds to find a planted fault with one job; caps {cap:g} and {baseline_cap:g}")
    print(f"{'':44}campaign  baseline")
    for fault, *times in zip(faults, ours, plain, strict=True):
        print("{:44}{:>8}{:>10}".format(fault.name, *("missed" if each is None else f"{each:.1f}" for each in times)))
    medians = median_seconds(ours, cap), median_seconds(plain, baseline_cap)
    print("{:44}{:8.1f}{:10.1f}".format("median, a miss counting as the cap", *medians))
    # The caps differ, so the ratio means something only if the campaign's median is no miss.
    if 2 * ours.count(None) < len(ours):
        print(f"ratio {'at least ' * (2 * plain.count(None) >= len(plain))}{_ratio(medians[1], medians[0]):.1f}")
    return {"faults": [fault.name for fault in faults], "campaign": ours, "baseline": plain, "medians": medians}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__, epilog=_CPU_NOTE)
    parser.add_argument("--part", action="append", choices=PARTS, help="repeat it for several (default: all)")
    parser.add_argument("--target", action="append", metavar="GLOB", help="default: every CPU target")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=60, help="for each target alone, and for the baseline")
    parser.add_argument("--jobs-seconds", type=float, default=240, help="for one job, and again for two")
    parser.add_argument("--faults", type=int, default=10, help="how many to draw at random")
    parser.add_argument("--cap", type=float, default=120, help="the most seconds for a campaign to find its fault")
    parser.add_argument("--baseline-cap", type=float, default=600, help="the same for the baseline")
    parser.add_argument("--out", type=Path, default=Path(f"runs/speed-{datetime.now():%Y%m%d-%H%M%S}"))
    options = parser.parse_args()
    try:
        targets, out, seed = select_targets(options.target or ["*:cpu:*"]).targets, options.out, options.seed
    except InputError as error:
        parser.error(str(error))
    measure = {
        "throughput": lambda: throughput(targets, out, seed, options.seconds),
        "baseline": lambda: baseline(targets, seed, options.seconds),
        "jobs": lambda: second_job(targets, out, seed, options.jobs_seconds),
        "faults": lambda: time_to_find(targets, out, seed, options.faults, options.cap, options.baseline_cap),
    }
    print(_CPU_NOTE)
    out.mkdir(parents=True, exist_ok=True)
    results = {"options": vars(options) | {"out": str(out)}, "machine": this_machine().model_dump()}
    for part in options.part or PARTS:
        results[part] = measure[part]()
        (out / "speed.json").write_text(json.dumps(results, indent=1) + "\n")
    print(f"\nwritten to {out / 'speed.json'}")


if __name__ == "__main__":
    main()
