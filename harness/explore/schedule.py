"""Share time among targets and their ways, by what each has lately found, and hand each its part of the stream."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from harness.backends.site import Target
from harness.backends.targets import pace_of
from harness.explore.ways import DRAWN, Method, Way, shares_of
from harness.explore.yields import Yield
from reports.run import Shard

_BATCHES_A_TURN = 32
_FULL_HEAD_START_SECONDS = 120.0  # a shorter run gives shorter head starts


@dataclass
class _Account:
    share: float
    charged: float = 0.0  # seconds, divided by the weight at the time
    running: int = 0
    recent: Yield = field(default_factory=Yield)

    def weight(self, everyone: Collection["_Account"]) -> float:
        return self.share * self.recent.against([each.recent for each in everyone])

    def charge(self, seconds: float, everyone: Collection["_Account"]) -> None:
        self.charged += seconds / self.weight(everyone)
        self.recent.seconds += seconds

    def debt(self, everyone: Collection["_Account"]) -> float:
        return self.charged + 2 * self.running / self.weight(everyone)


@dataclass
class _Stream:
    numbers: Iterator[int]
    returned: list[int] = field(default_factory=list)


class Schedule:
    def __init__(
        self,
        targets: Collection[Target],
        shard: Shard | None,
        seconds: float | None = None,
        methods: Collection[Method] = (),
    ) -> None:
        first, step = (shard.index - 1, shard.count) if shard else (0, 1)
        part = min(1.0, (seconds or 0) / _FULL_HEAD_START_SECONDS)
        self._targets = {
            target: _Account(pace.share, -part * pace.head_start / pace.share)
            for target, pace in zip(targets, map(pace_of, targets), strict=True)
        }
        self._ways = {
            target: {way: _Account(share) for way, share in shares_of(target, methods).items()} for target in targets
        }
        self._streams = {
            (target, way): _Stream(itertools.count(first, step)) for target in targets for way in self._ways[target]
        }

    def next_target(self, eligible: Collection[Target]) -> Target:
        accounts = self._targets
        return min((t for t in accounts if t in eligible), key=lambda t: accounts[t].debt(accounts.values()))

    def next_way(self, target: Target) -> Way:
        accounts = self._ways[target]
        return min(accounts, key=lambda way: accounts[way].debt(accounts.values()))

    def is_running(self, target: Target) -> bool:
        return self._targets[target].running > 0

    def take(self, target: Target, way: Way = DRAWN) -> tuple[int, ...]:
        self._targets[target].running += 1
        self._ways[target][way].running += 1
        stream = self._streams[target, way]
        batches = (*stream.returned, *itertools.islice(stream.numbers, max(0, _BATCHES_A_TURN - len(stream.returned))))
        stream.returned = []
        return batches

    def settle(
        self, target: Target, seconds: float, remaining: Collection[int], way: Way = DRAWN, triage: float = 0.0
    ) -> None:
        """`triage` is the seconds that its mismatches are likely to take. A way that only repeats old bugs pays."""
        stream, ways = self._streams[target, way], self._ways[target]
        stream.returned = sorted((*stream.returned, *remaining))
        self._targets[target].running -= 1
        ways[way].running -= 1
        self.charge(target, seconds)
        ways[way].charge(seconds + triage, ways.values())
        for account in (*self._targets.values(), *(each for ways in self._ways.values() for each in ways.values())):
            account.recent.age(seconds)

    def charge(self, target: Target, seconds: float) -> None:
        """A target pays for what its triage really took."""
        self._targets[target].charge(seconds, self._targets.values())

    def reward(self, target: Target, way: Way = DRAWN, finds: float = 1.0) -> None:
        self._targets[target].recent.finds += finds
        self._ways[target][way].recent.finds += finds
