"""How long a planted fault stays hidden with all targets on: from a campaign, and from the plain baseline."""

import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.attribution import Replayer, passes
from benchmarks.baseline import Baseline
from benchmarks.campaigns import fuzzing, target_options
from benchmarks.faults import planting_variables
from benchmarks.faults.fault import Fault
from harness.backends.site import Target
from harness.worker.pool import WorkerPool
from oracles.case import Case

_POLL_SECONDS = 1.0


class PlantedPool(WorkerPool):
    def __init__(self, *faults: Fault) -> None:
        super().__init__()
        self.faults = faults

    def environment(self, target: Target) -> dict[str, str]:
        return super().environment(target) | planting_variables(*self.faults)


def _could_show(fault: Fault, target: str) -> bool:
    """Other frameworks' mismatches are not replayed: that takes time, and a flaky one would pass for the fault."""
    return target.partition(":")[0] == fault.targets.partition(":")[0]


def by_campaign(
    fault: Fault, stock: WorkerPool, targets: Sequence[Target], out: Path, seed: int, cap: float
) -> float | None:
    """Seconds to the first mismatch that goes away without the fault. None: not within the cap."""
    planted = PlantedPool(fault)
    on_stock, on_planted = Replayer(stock, out), Replayer(planted, out)

    def sightings() -> list[float]:
        near = (finding for finding in on_stock.saved_findings() if _could_show(fault, finding.targets[0]))
        # A flaky bug of the framework also passes without the fault, so the case must fail again with it.
        return [f.found_after for f in near if on_stock.passes(f) and not on_planted.passes(f)]

    # One job, as the baseline has one.
    options = [f"--time={cap}s", f"--seed={seed}", "--jobs=1", "--no-cross-check", *target_options(targets)]
    with planted:
        with fuzzing(out, options, planting_variables(fault)) as campaign:
            seen: list[float] = []
            while campaign.poll() is None and not (seen := sightings()):
                time.sleep(_POLL_SECONDS)
        return min((seconds for seconds in seen + sightings() if seconds <= cap), default=None)


def by_baseline(
    faults: Sequence[Fault], stock: WorkerPool, targets: Sequence[Target], seed: int, cap: float
) -> dict[str, float]:
    """The same for the faults that the baseline finds. Its programs do not depend on what it has found, so one run
    with all of them planted serves for all, and can be long enough to measure more than a cap."""
    found: dict[str, float] = {}

    def is_planted(case: Case, target: Target, seconds: float) -> bool:
        near = [fault for fault in faults if _could_show(fault, str(target))]
        if not near or not passes(stock, case, target):
            return False
        for fault in (fault for fault in near if fault.name not in found):
            with PlantedPool(fault) as alone:
                if not passes(alone, case, target):
                    found[fault.name] = seconds
        if len(found) == len(faults):
            baseline.stop()
        return True

    with PlantedPool(*faults) as planted:
        baseline = Baseline(planted, targets, seed)
        baseline.run(cap, is_planted)
    return found


def median_seconds(times: Sequence[float | None], cap: float) -> float:
    """A miss counts as the cap, so with half or more missed this is only a lower bound."""
    return statistics.median(cap if seconds is None else seconds for seconds in times)
