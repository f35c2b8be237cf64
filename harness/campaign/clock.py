"""The rules of a run's time: no target, case or finding can take it all, and the exit status is worth waiting for."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Sequence

from harness.backends.site import Target

# Parts of --time.
_START_UP = 0.05  # start-up counts towards it as far as this, so that a long run ends when it was asked to
_REPLAYS = 0.5
_TURN = 1 / 40
_EXPERIMENT = 1 / 6  # the most for one, while the search goes on
_CONFIRM_FROM = 0.8  # from here on, new findings are confirmed whatever time triage has had
_OVERTIME = 1.03  # triage may go on until then
_GIVE_UP = 1.04

# Parts of the jobs' time.
_TRIAGE = 0.22  # a little under a quarter, since a backlog and the overtime come on top
_EXPLORED_UNTIL = 0.2  # of the time so far; a target that has had more, with its triage, waits for the others
_TRIAGED_UNTIL = 0.23  # of the whole run; past that, a target's experiments run only if the exit status needs them
_EVEN_SHARES = 2.0  # with few targets, each may take this many times an even share instead

_MOST_WAITING = 40  # with more mismatches than this, triage comes first whatever time it has had
_TURN_SECONDS = 2.0
_LONGEST_TURN_SECONDS = 20.0  # the rest of a batch that takes longer is dropped
_REDUCTION_SECONDS = 60.0  # most fit in this, so a shorter run does not cut them further
_LEAST_EXPERIMENT_SECONDS = 20.0  # with less left of a target's share, none is started
_VERDICT_SECONDS = 180.0  # past the overtime, for a task on which the exit status depends
_HANG_TIMEOUTS = 1.5  # for the whole timeout, and the shorter tries before it


class Clock:
    def __init__(self, seconds: float | None) -> None:
        self.seconds = math.inf if seconds is None else seconds
        self.launched = self.opened = time.monotonic()
        self.started: float | None = None  # once start-up and the required replays are over
        self.targets: Sequence[Target] = ()
        self.jobs = 1
        # The jobs' seconds.
        self.explored: defaultdict[Target, float] = defaultdict(float)
        self.triaged: defaultdict[Target, float] = defaultdict(float)

    def open(self, targets: Sequence[Target]) -> None:
        """These targets have passed their probes, and the run's record begins."""
        self.opened, self.targets = time.monotonic(), targets

    def start(self) -> None:
        self.started = max(self.launched, time.monotonic() - _START_UP * self.seconds)

    def age(self) -> float:
        return time.monotonic() - self.opened

    def _elapsed(self) -> float:
        return 0.0 if self.started is None else time.monotonic() - self.started

    def progress(self) -> float:
        """The part of --time that has passed."""
        return self._elapsed() / self.seconds

    def left(self, until: float = 1.0) -> float:
        """Seconds until that part of --time."""
        return math.inf if self.started is None else until * self.seconds - self._elapsed()

    def left_for_replays(self, explores: bool) -> float:
        return self.left(_REPLAYS if explores else 1.0)

    def left_for_triage(self, deciding: bool = False) -> float:
        """`deciding`: for a task on which the exit status may depend."""
        return self.left(_OVERTIME) + (_VERDICT_SECONDS if deciding else 0.0)

    def is_overdue(self) -> bool:
        """Tasks have had their deadline, and a second or more to come back."""
        return self.left(_GIVE_UP) <= 0 and self.left_for_triage() <= -1

    def turn_seconds(self) -> tuple[float, float]:
        """How long a turn may start batches, and how long programs."""
        longest = min(self.left(), _LONGEST_TURN_SECONDS) if self.seconds < math.inf else math.inf
        return min(_TURN_SECONDS, _TURN * self.seconds), longest

    def triage_is_due(self, waiting: int = 0, backlog_seconds: float = 0.0) -> bool:
        """It has had less than its share, or more exploring would leave mismatches that there is no time to settle."""
        triaged, explored = sum(self.triaged.values()), sum(self.explored.values())
        behind = waiting > _MOST_WAITING or 2 * backlog_seconds / self.jobs > self.left()
        return self.seconds == math.inf or behind or triaged <= _TRIAGE * (triaged + explored)

    def is_near_the_end(self) -> bool:
        return self.progress() > _CONFIRM_FROM

    def payer(self, target: Target) -> Target:
        """A mode that was not selected runs only on behalf of one that was, which pays for it."""
        return max(self.targets, key=lambda other: (other == target, other[:2] == target[:2]))

    def _spent(self, target: Target) -> float:
        return self.explored[target] + self.triaged[target]

    def _for_one_target(self, part: float) -> float:
        return max(part, _EVEN_SHARES / len(self.targets))

    def may_explore(self, targets: Collection[Target]) -> Collection[Target]:
        """Those that have not had too much. All of them, if each has."""
        most = self._for_one_target(_EXPLORED_UNTIL) * sum(map(self._spent, self.targets))
        return [target for target in targets if self._spent(target) <= most] or targets

    def experiment_seconds(self, target: Target, searching: bool) -> float:
        """For any but those that the exit status waits for at the end. With 0, it must not start."""
        part, share = self._for_one_target(_TRIAGED_UNTIL), math.inf
        if part < 1:
            share = max(part * self.seconds * self.jobs, 2 * _REDUCTION_SECONDS) - self._spent(self.payer(target))
        longest = max(_REDUCTION_SECONDS, _EXPERIMENT * self.seconds) if searching else math.inf
        return max(0.0, min(share, longest, self.left_for_triage())) if share > _LEAST_EXPERIMENT_SECONDS else 0.0

    def deciding_seconds(self, hang_timeout: float = 0.0) -> float:
        """For an experiment that the exit status depends on, once the search is over. No share limits it."""
        left = self.left_for_triage(deciding=True)
        return max(left, _HANG_TIMEOUTS * hang_timeout) if left > 0 else 0.0
