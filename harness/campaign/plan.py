"""What the user asked of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.check.selection import Selection
from harness.explore.focus import Focus
from harness.explore.ways import METHODS, Method
from harness.worker.pool import WorkerOptions
from oracles.case import Case
from oracles.ops.base import Family
from reports.known import Known
from reports.run import Builds, FailOn, Shard


@dataclass(frozen=True)
class Plan:
    out: Path
    seed: int
    selection: Selection
    families: tuple[Family, ...]
    focus: Mapping[str, tuple[Focus, ...]] = field(default_factory=dict)  # by framework
    builds: Mapping[str, Builds] = field(default_factory=dict)  # of a comparison, by framework
    seconds: float | None = None
    programs: int | None = None  # for each target
    cross_check: bool = True  # findings also run on the CPU targets that were not selected
    shard: Shard | None = None
    workers: WorkerOptions = field(default_factory=WorkerOptions)
    known: Sequence[Known] = ()
    fail_on: FailOn = "new"
    cases: Mapping[str, Case] = field(default_factory=dict)
    without: tuple[Method, ...] = ()

    @property
    def learns(self) -> bool:
        """What is learnt depends on timing, so a run of so many programs keeps to the seed's stream."""
        return self.programs is None and not self.workers.own.replacements

    def methods(self) -> list[Method]:
        unwanted = set(self.without if self.learns else METHODS)
        if self.focus or "update" not in self.families:
            unwanted.add("enumeration")
        if self.workers.own.setups:  # it may have changed what comes after the cheap stage
            unwanted.add("screening")
        return [method for method in METHODS if method not in unwanted]
