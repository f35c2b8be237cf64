"""What earlier nights say about tonight's findings and targets."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import NonNegativeInt

from reports.finding import Record, Status
from reports.run import Night, Run, Shard

# The chance that a flaky finding which is still there passes all its replays.
_FALSE_FIX_CHANCE = 0.01
# A rate from a handful of runs is rough, so never trust few passes; and replays must leave time to explore.
_FEWEST_FLAKY_PASSES = 10
_MOST_PASSES = 200


class Entry(Record):
    """One recorded run. A night is one run, or the shards of one campaign."""

    night: int
    seed: int
    shard: Shard | None
    covers: list[str]
    summary: Night


class Sighting(Record):
    """One finding on one target in one recorded run."""

    night: int
    version: str
    status: Status
    reproduced: NonNegativeInt
    tried: NonNegativeInt


def night_of(run: Run, entries: Sequence[Entry]) -> int:
    """The night that `run` belongs to: one that has it or its other shards already, or else the next."""
    covers = run.covers()
    if own := [entry.night for entry in entries if covers.intersection(entry.covers)]:
        return max(own)
    last = max((entry.night for entry in entries), default=0)
    others = [entry for entry in entries if entry.night == last]
    return last if others and all(_is_sibling(run, entry) for entry in others) else last + 1


def _is_sibling(run: Run, entry: Entry) -> bool:
    if run.shard is None or entry.shard is None:
        return False
    return run.seed == entry.seed and run.shard.count == entry.shard.count and run.shard.index != entry.shard.index


def state_after(sightings: Sequence[Sighting]) -> Literal["open", "fixed"] | None:
    """As the last night that could tell left it. One shard that saw the failure outweighs those that did not."""
    if not sightings:
        return None
    last = (sighting for sighting in sightings if sighting.night == sightings[-1].night)
    return "fixed" if all(sighting.status == "fixed" for sighting in last) else "open"


def passes_needed(sightings: Sequence[Sighting]) -> int:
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


def joined_night(shards: Sequence[Night]) -> Night:
    """Shards that were never merged. Each replays the same findings, so their counts do not add up."""
    statuses: Counter[Status] = Counter()
    for shard in shards:
        statuses |= Counter(shard.statuses)
    return Night(
        id=shards[-1].id,
        started=min(shard.started for shard in shards),
        versions={name: version for shard in shards for name, version in shard.versions.items()},
        programs=sum(shard.programs for shard in shards),
        statuses=statuses,
    )


class Standing(NamedTuple):
    """Where earlier nights left a finding on one target."""

    state: Literal["open", "fixed"] | None = None
    passes: int = 1  # how many passing replays in one run count as fixed


def standing_after(sightings: Sequence[Sighting]) -> Standing:
    """`sightings` are those that could tell, oldest first."""
    state = state_after(sightings)
    return Standing(state, 1 if state == "fixed" else passes_needed(sightings))


@dataclass(frozen=True)
class Past:
    """The nights before a run, oldest first."""

    nights: list[Night] = field(default_factory=list)
    standings: dict[tuple[str, str], Standing] = field(default_factory=dict)  # by finding and target

    def standing(self, finding_id: str, target: str) -> Standing:
        return self.standings.get((finding_id, target), Standing())
