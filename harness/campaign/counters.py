"""Add what explorers did to the run's record."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from harness.backends.site import Target
from harness.campaign.job import Outcome
from harness.campaign.stretch import Tally
from reports.run import Run


def _added(counts: Mapping[str, int], more: Counter[str]) -> dict[str, int]:
    return {key: counts.get(key, 0) + more[key] for key in (*counts, *more)}


class Counters:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._programs: dict[Target, set[int]] = defaultdict(set)
        self._sequences: dict[Target, set[int]] = defaultdict(set)

    def add(self, target: Target, tally: Tally, outcome: Outcome) -> None:
        record, programs = self.run.targets[str(target)], self._programs[target]
        record.operations += sum(count for digest, count in tally.programs.items() if digest not in programs)
        programs.update(tally.programs)
        self._sequences[target] |= tally.sequences
        record.programs, record.sequences = len(programs), len(self._sequences[target])
        record.executions += tally.executions
        record.unsupported += tally.limits.total()
        record.limits = _added(record.limits, tally.limits + tally.trimmed)
        record.refused = _added(record.refused, tally.refused)
        record.coverage = _added(record.coverage, tally.coverage)
        record.cpu_seconds = round(record.cpu_seconds + outcome.own_cpu + outcome.framework_cpu, 3)
        record.framework_seconds = round(record.framework_seconds + outcome.framework_cpu, 3)
