"""What an explorer did in one turn, and its place in the run's record."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.backends.site import Target
from harness.explore.ways import Way
from reports.run import Run, WayRun
from reports.totals import total_way


@dataclass
class Counts:
    programs: dict[int, int] = field(default_factory=dict)  # operations, by digest
    sequences: set[int] = field(default_factory=set)
    executions: int = 0
    limits: Counter[str] = field(default_factory=Counter)
    trimmed: Counter[str] = field(default_factory=Counter)  # limits that cost a program only some of its calls
    refused: Counter[str] = field(default_factory=Counter)
    replaced: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    coverage: Counter[str] = field(default_factory=Counter)
    screened: set[int] = field(default_factory=set)  # digests
    leads: int = 0
    followed: int = 0
    following_cpu: float = 0.0
    remaining: list[int] = field(default_factory=list)  # the batches that it did not start


def _added(counts: Mapping[str, int], more: Counter[str]) -> dict[str, int]:
    return {key: counts.get(key, 0) + more[key] for key in (*counts, *more)}


class Totals:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._programs: dict[Target, set[int]] = defaultdict(set)
        self._sequences: dict[Target, set[int]] = defaultdict(set)

    def add(self, target: Target, counts: Counts, own_cpu: float, framework_cpu: float) -> None:
        record, programs = self.run.targets[str(target)], self._programs[target]
        record.operations += sum(count for digest, count in counts.programs.items() if digest not in programs)
        programs.update(counts.programs)
        self._sequences[target] |= counts.sequences
        record.programs, record.sequences = len(programs), len(self._sequences[target])
        record.executions += counts.executions
        record.unsupported += counts.limits.total()
        record.limits = _added(record.limits, counts.limits)
        record.trimmed = _added(record.trimmed, counts.trimmed)
        record.replaced = _added(record.replaced, counts.replaced)
        record.refused = _added(record.refused, counts.refused)
        record.skipped = _added(record.skipped, counts.skipped)
        record.coverage = _added(record.coverage, counts.coverage)
        record.cpu_seconds = round(record.cpu_seconds + own_cpu + framework_cpu, 3)
        record.framework_seconds = round(record.framework_seconds + framework_cpu, 3)

    def add_way(self, target: Target, way: Way, counts: Counts, seconds: float, cpu: float, mismatches: int) -> None:
        ways = self.run.targets[str(target)].ways
        turn = WayRun(
            programs=len(counts.screened if way.screened else counts.programs),
            seconds=round(seconds, 3),
            cpu_seconds=round(max(0.0, cpu - counts.following_cpu), 3),
            leads=counts.leads,
            followed=counts.followed,
            mismatches=mismatches,
        )
        ways[str(way)] = total_way([ways.get(str(way), WayRun()), turn])
