"""What earlier nights say about tonight's findings: which are open, and how many passes would show a fix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from reports.history import History, Sighting
from reports.run import Night, Run

# The chance that a flaky finding which is still there passes all its replays.
_FALSE_FIX_CHANCE = 0.01
# A rate from a handful of runs is rough, so never trust few passes; and replays must leave time to explore.
_FEWEST_FLAKY_PASSES = 10
_MOST_PASSES = 200


def _passes_needed(sightings: Sequence[Sighting]) -> int:
    # A pass is luck, not a fix, if the same release failed on that night or a later one.
    last_failure = {sighting.version: sighting.night for sighting in sightings if sighting.reproduced}
    while_broken = [sighting for sighting in sightings if sighting.night <= last_failure.get(sighting.version, 0)]
    reproduced = sum(sighting.reproduced for sighting in while_broken)
    tried = sum(sighting.tried for sighting in while_broken)
    if reproduced >= tried:
        # Seen once while exploring, and never on replay: as flaky as can be.
        elusive = not reproduced and any(seen.tried and seen.status in ("new", "known") for seen in sightings)
        return _MOST_PASSES if elusive else 1
    return passes_at_the_rate(reproduced, tried)


def passes_at_the_rate(reproduced: int, tried: int) -> int:
    if not 0 < reproduced < tried:
        return 1
    passes = math.ceil(math.log(_FALSE_FIX_CHANCE) / math.log1p(-reproduced / tried))
    return min(max(passes, _FEWEST_FLAKY_PASSES), _MOST_PASSES)


class Standing(NamedTuple):
    """Where earlier nights left a finding on one target."""

    state: Literal["open", "fixed"] | None = None
    passes: int = 1  # how many passing replays in one run count as fixed


def _standing(sightings: Sequence[Sighting]) -> Standing:
    if not sightings:
        return Standing()
    # One shard that saw the failure outweighs those that did not.
    if all(sighting.status == "fixed" for sighting in sightings if sighting.night == sightings[-1].night):
        return Standing("fixed")
    return Standing("open", _passes_needed(sightings))


@dataclass(frozen=True)
class Past:
    """The nights before a run, oldest first."""

    nights: list[Night] = field(default_factory=list)
    standings: dict[tuple[str, str], Standing] = field(default_factory=dict)  # by finding and target

    def standing(self, finding_id: str, target: str) -> Standing:
        return self.standings.get((finding_id, target), Standing())


def past_of(run: Run, history: History | None) -> Past:
    nights, sightings = history.before(run) if history else ([], {})
    return Past(nights, {pair: _standing(seen) for pair, seen in sightings.items()})
