"""Plant each fault in turn, and see whether a campaign finds it, how small it gets and how often it is reported."""

import argparse
import json
import math
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from benchmarks.attribution import Replayer, attributed
from benchmarks.campaigns import fuzzing, target_options
from benchmarks.faults import all_faults, planting_variables
from benchmarks.faults.fault import Fault
from benchmarks.time_to_find import by_baseline, median_seconds
from harness.backends.targets import parse_target
from harness.worker.pool import WorkerPool
from reports.finding import Finding
from reports.folder import load_run

SMALL = 3  # operations
_GOALS = {"found": 0.95, "small": 0.90, "findings_per_fault": 1.5}
_POLL_SECONDS = 0.5


@dataclass
class Score:
    fault: str
    targets: str
    family: str
    found: bool = False
    found_after: float | None = None  # seconds of the run, to the first sighting
    operations: int | None = None  # of its smallest reduced finding
    findings: list[str] = field(default_factory=list)  # unreduced ones included
    # These pass when replayed without the fault, but their repro.py does not tell the difference.
    bad_reproducers: list[str] = field(default_factory=list)
    other_findings: int = 0
    programs: int = 0
    problems: list[str] = field(default_factory=list)

    def line(self) -> str:
        sighted = f"{self.found_after:6.1f} s" if self.found else "  MISSED"
        reproducers = f"  BAD repro.py: {' '.join(self.bad_reproducers)}" * bool(self.bad_reproducers)
        counts = f"{self.operations or '-':>2} operations  {len(self.findings):2} findings"
        return f"{self.fault:44}{sighted}  {counts}{reproducers}{'  UNTRUSTED RUN' * bool(self.problems)}"


def _campaign_options(fault: Fault) -> list[str]:
    # Compiling a pack on a busy machine can take longer than this, so only the cheapest target hurries a hang.
    timeout = ["--timeout=5s"] * (fault.targets == "torch:cpu:eager")
    return ["--jobs=1", "--no-cross-check", *target_options(fault.targets.split()), *timeout]


def score_run(fault: Fault, out: Path, candidates: Sequence[Finding]) -> Score:
    """`candidates` are the findings of the finished run that pass when replayed without the fault."""
    run, findings = load_run(out), attributed(fault, out, candidates)
    return Score(
        fault.name,
        fault.targets,
        fault.family,
        found=any(finding.reference_suspect == fault.in_reference for finding in findings),
        found_after=min((finding.found_after for finding in findings), default=None),
        operations=min((finding.operations for finding in findings if finding.reduced), default=None),
        findings=[finding.id for finding in findings],
        bad_reproducers=[finding.id for finding in candidates if finding not in findings],
        other_findings=len(run.findings) - len(candidates),
        programs=sum(target.programs for target in run.targets.values()),
        problems=run.problems,
    )


def is_settled(finding: Finding) -> bool:
    return finding.reduced and finding.confirmed


def hunt(
    fault: Fault,
    stock: WorkerPool,
    out: Path,
    options: Sequence[str],
    linger: float,
    is_enough: Callable[[Finding], bool] = is_settled,
) -> list[Finding]:
    """The findings that pass without the fault. The run stops `linger` seconds after one of them `is_enough`."""
    on_stock, stop_at = Replayer(stock, out), math.inf
    with fuzzing(out, [*_campaign_options(fault), *options], planting_variables(fault)) as campaign:
        while campaign.poll() is None and time.monotonic() < stop_at:
            time.sleep(_POLL_SECONDS)
            seen_at, enough = time.monotonic(), filter(is_enough, on_stock.saved_findings())
            if stop_at == math.inf and any(map(on_stock.passes, enough)):
                stop_at = seen_at + linger
    return on_stock.candidates()


def totals(scores: Sequence[Score]) -> dict[str, float | None]:
    """`small` and `findings_per_fault` are over the faults that were found."""
    found = [score for score in scores if score.found]
    small = [score for score in found if score.operations is not None and score.operations <= SMALL]
    return {
        "faults": len(scores),
        "found": len(found) / len(scores),
        "small": len(small) / max(len(found), 1),
        "findings_per_fault": sum(len(score.findings) for score in found) / max(len(found), 1),
        "median_found_after": statistics.median(score.found_after or 0 for score in found) if found else None,
        "bad_reproducers": sum(len(score.bad_reproducers) for score in scores),
    }


def report(scores: Sequence[Score]) -> bool:
    """Print the totals beside their goals, and say whether all are met."""
    total = {name: value or 0 for name, value in totals(scores).items()}
    print(
        f"\nfound: {total['found']:.0%} of {len(scores)} (goal {_GOALS['found']:.0%}), "
        f"median {total['median_found_after']:.1f} s\n"
        f"reduced to {SMALL} operations or fewer: {total['small']:.0%} (goal {_GOALS['small']:.0%})\n"
        f"findings per fault: {total['findings_per_fault']:.2f} (goal {_GOALS['findings_per_fault']})\n"
        f"reproducers that do not fail with the fault and pass without: {total['bad_reproducers']} (goal 0)"
    )
    return (
        total["found"] >= _GOALS["found"]
        and total["small"] >= _GOALS["small"]
        and total["findings_per_fault"] <= _GOALS["findings_per_fault"]
        and not total["bad_reproducers"]
    )


def report_baseline(faults: Sequence[Fault], seed: int, seconds: float) -> None:
    """It too has only each fault's own targets."""
    found: dict[str, float] = {}
    with WorkerPool() as stock:
        for fault in faults:
            found |= by_baseline([fault], stock, list(map(parse_target, fault.targets.split())), seed, seconds)
            sighted = f"{found[fault.name]:6.1f} s" if fault.name in found else "  MISSED"
            print(f"{fault.name:44}{sighted}", flush=True)
    median = median_seconds([found.get(fault.name) for fault in faults], seconds)
    print(f"\nfound: {len(found)} of {len(faults)}; median {median:.1f} s, a miss counting as {seconds:g}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.planted", description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="GLOB", help="names of faults (default: all)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=120, help="the most for one fault")
    parser.add_argument("--linger", type=float, default=8, help="seconds to wait for duplicates of a finding")
    parser.add_argument("--out", type=Path, default=Path(f"runs/planted-{datetime.now():%Y%m%d-%H%M%S}"))
    parser.add_argument("--baseline", action="store_true", help="give the faults to the plain baseline instead")
    options = parser.parse_args()
    faults = [f for name, f in all_faults().items() if any(fnmatchcase(name, glob) for glob in options.faults or "*")]
    if not faults:
        parser.error(f"no such fault; choose from {', '.join(all_faults())}")
    if options.baseline:
        report_baseline(faults, options.seed, options.seconds)
        return 0
    scores: list[Score] = []
    results, limits = options.out / "planted.json", [f"--seed={options.seed}", f"--time={options.seconds}s"]

    def record(fault: Fault, candidates: Sequence[Finding]) -> None:
        scores.append(score_run(fault, options.out / fault.name, candidates))
        print(scores[-1].line(), flush=True)
        settings = {name: getattr(options, name) for name in ("seed", "seconds", "linger")}
        content = settings | {"totals": totals(scores), "faults": list(map(asdict, scores))}
        results.write_text(json.dumps(content, indent=1) + "\n")

    # A campaign takes one core. The last fault's reproducers run on another meanwhile.
    with ThreadPoolExecutor(1) as scorer:
        recorded = []
        for _, group in groupby(faults, lambda fault: fault.name.partition("-")[0]):
            with WorkerPool() as stock:  # one framework's workers at a time
                for fault in group:
                    # Its reproducer is run here, so there is no need to wait until the campaign confirms it.
                    # But only the campaign can blame the reference, which it does last.
                    is_enough = attrgetter("reference_suspect" if fault.in_reference else "reduced")
                    found = hunt(fault, stock, options.out / fault.name, limits, options.linger, is_enough)
                    recorded.append(scorer.submit(record, fault, found))
        for future in recorded:
            future.result()
    met = report(scores)
    print(f"written to {results}")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
