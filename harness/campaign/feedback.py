"""What a run learns as it goes: where new causes still come from."""

from collections.abc import Iterable

from harness.experiments.sample import Sample
from harness.explore.schedule import Schedule
from harness.explore.turn import Turn
from harness.triage.evidence import Group
from reports.run import Run

# Meeting a listed bug is no news, but it is a sign of a place that has more.
_KNOWN_WORTH = 0.5


class Feedback:
    def __init__(self, run: Run, schedule: Schedule) -> None:
        self.run, self.schedule = run, schedule
        self._met: dict[str, Turn] = {}  # by the id of the mismatch's observation, until it is credited
        self._credited: set[str] = set()  # ids of findings

    def take(self, turn: Turn, mismatches: Iterable[Sample]) -> None:
        self._met.update((sample.observation.id, turn) for sample in mismatches)

    def credit(self, groups: Iterable[Group]) -> None:
        """Each cause rewards whatever met it first, once triage has told it from the others."""
        for group in groups:
            finding = group.finding
            if finding.id in self._credited or not any(member.cause for member in group.members):
                continue
            self._credited.add(finding.id)
            first = min((member.trail.first for member in group.members), key=lambda each: each.at)
            if finding.status not in ("new", "known") or not (met := self._met.pop(first.id, None)):
                continue
            self.run.targets[str(met.target)].ways[str(met.way)].causes += 1
            self.schedule.reward(met.target, met.way, _KNOWN_WORTH if finding.known else 1.0)
