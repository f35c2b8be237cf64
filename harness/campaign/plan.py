"""What the user asked of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.backends.site import Target
from harness.backends.targets import all_targets, mode_of
from harness.check.selection import Selection
from harness.explore.focus import Focus
from harness.explore.methods import Method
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
    without: Method = Method.NONE

    def cross_checked(self) -> tuple[Target, ...]:
        """Where a finding's case is run, to see who else has the bug."""
        selected = self.selection.targets
        return tuple(
            each
            for each in all_targets()
            if each in selected or (self.cross_check and each.device == "cpu" and mode_of(each).default)
        )

    def methods(self) -> Method:
        """A method's share of the time depends on timing, so a run of so many programs keeps to the seed's stream."""
        if self.programs is not None or self.workers.own.replacements:
            return Method.NONE
        unwanted = self.without
        if self.focus or "update" not in self.families:
            unwanted |= Method.ENUMERATION
        if self.workers.own.setups:  # it may have changed what comes after the cheap stage
            unwanted |= Method.SCREENING
        return ~unwanted
