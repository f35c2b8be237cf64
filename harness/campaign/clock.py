"""A run's time: what is left of it, and how much of it triage has had."""

import math
import time

_TRIAGE_SHARE = 0.3
_OVERTIME = 1.03  # triage may go on to this multiple of --time
_START_UP_SHARE = 0.05  # start-up counts towards --time as far as this, so a long run ends when it was asked to
# When the exit status depends on an experiment, the run waits this much longer for it.
_VERDICT_SECONDS = 180.0


class Clock:
    def __init__(self, seconds: float | None) -> None:
        self.seconds = math.inf if seconds is None else seconds
        self.launched = self.opened = time.monotonic()
        self.started: float | None = None  # once start-up and the required replays are over
        self.exploring = self.triaging = 0.0  # job seconds

    def open(self) -> None:
        """The targets have been probed, and the run's record begins."""
        self.opened = time.monotonic()

    def start(self) -> None:
        self.started = max(self.launched, time.monotonic() - _START_UP_SHARE * self.seconds)

    def age(self) -> float:
        return time.monotonic() - self.opened

    def elapsed(self) -> float:
        return 0.0 if self.started is None else time.monotonic() - self.started

    def progress(self) -> float:
        """The part of --time that has passed."""
        return self.elapsed() / self.seconds

    def left(self, until: float = 1.0) -> float:
        """Seconds until that multiple of --time."""
        return math.inf if self.started is None else until * self.seconds - self.elapsed()

    def left_for_triage(self, for_the_verdict: bool = False) -> float:
        return self.left(_OVERTIME) + (_VERDICT_SECONDS if for_the_verdict else 0.0)

    def triage_is_within(self, share: float = _TRIAGE_SHARE) -> bool:
        return self.triaging <= share * (self.triaging + self.exploring)
