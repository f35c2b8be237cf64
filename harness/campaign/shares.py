"""The most of a run's time that one target, or one experiment, may take."""

import math
from collections.abc import Collection, Sequence

from harness.backends.site import Target
from reports.run import Run, TargetRun

_MOST_EXPLORED = 0.2  # of all the time so far, triage included; then the target waits for the others
_MOST_TRIAGED = 0.23  # of the whole run; then its experiments wait for the end, and run only if the verdict needs them
_FAIR_SHARES = 2.0  # with few targets, each may take this many times an even share
_LONGEST_EXPERIMENT = 1 / 6  # of --time
_LEAST_SECONDS = 60.0  # most reductions fit in this, so a shorter run does not cut them further


class Shares:
    def __init__(self, run: Run, targets: Sequence[Target], seconds: float) -> None:
        self.run, self.targets, self.seconds = run, targets, seconds

    def record(self, target: Target) -> tuple[Target, TargetRun]:
        """A mode that was not selected runs only on behalf of one that was, which pays for it."""
        payer = max(self.targets, key=lambda other: (other == target, other[:2] == target[:2]))
        return payer, self.run.targets[str(payer)]

    def _spent(self, target: Target) -> float:
        _, record = self.record(target)
        return record.explore_seconds + record.triage_seconds

    def _most(self, share: float) -> float:
        return max(share, _FAIR_SHARES / len(self.targets))

    def within(self, targets: Collection[Target]) -> Collection[Target]:
        """Those that have not had too much. All of them, if each has."""
        most = self._most(_MOST_EXPLORED) * sum(map(self._spent, self.targets))
        return [target for target in targets if self._spent(target) <= most] or targets

    def longest_experiment(self) -> float:
        return max(_LEAST_SECONDS, _LONGEST_EXPERIMENT * self.seconds)

    def left_for(self, target: Target, jobs: int) -> float:
        """Seconds that its experiments may still take."""
        if (most := self._most(_MOST_TRIAGED)) >= 1:
            return math.inf
        return max(most * self.seconds * jobs, 2 * _LEAST_SECONDS) - self._spent(target)
