"""Share time among targets, and hand each its part of the stream of batches."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from harness.backends import backends
from harness.backends.site import Target
from reports.run import Shard

_BATCHES_A_TURN = 32
# A target that keeps finding new causes gets up to this many times its usual share; none gets less than the usual.
_MOST_REWARD = 2.0
_FULL_HEAD_START_SECONDS = 120.0  # a shorter run gives shorter head starts
_REWARD_HALF_LIFE = 120.0  # seconds of that target's time


@dataclass
class _Account:
    stream: Iterator[int]
    returned: list[int] = field(default_factory=list)
    charged: float = 0.0  # seconds, divided by the weight at the time
    recent_finds: float = 0.0
    running: int = 0


class Schedule:
    def __init__(self, targets: Collection[Target], shard: Shard | None, seconds: float | None = None) -> None:
        first, step = (shard.index - 1, shard.count) if shard else (0, 1)
        self._accounts = {target: _Account(itertools.count(first, step)) for target in targets}
        part = min(1.0, (seconds or 0) / _FULL_HEAD_START_SECONDS)
        for target, account in self._accounts.items():
            account.charged = -part * backends()[target.framework].paces[target.mode].head_start / self._weight(target)

    def _weight(self, target: Target) -> float:
        reward = min(1 + self._accounts[target].recent_finds / 4, _MOST_REWARD)
        return backends()[target.framework].paces[target.mode].share * reward

    def next_target(self, eligible: Collection[Target]) -> Target:
        def debt(target: Target) -> float:
            account = self._accounts[target]
            return account.charged + 2 * account.running / self._weight(target)

        return min((target for target in self._accounts if target in eligible), key=debt)

    def is_running(self, target: Target) -> bool:
        return self._accounts[target].running > 0

    def take(self, target: Target) -> tuple[int, ...]:
        account = self._accounts[target]
        account.running += 1
        batches = (
            *account.returned,
            *itertools.islice(account.stream, max(0, _BATCHES_A_TURN - len(account.returned))),
        )
        account.returned = []
        return batches

    def settle(self, target: Target, seconds: float, remaining: Collection[int]) -> None:
        account = self._accounts[target]
        account.running -= 1
        account.returned = sorted((*account.returned, *remaining))
        account.charged += seconds / self._weight(target)
        account.recent_finds *= 0.5 ** (seconds / _REWARD_HALF_LIFE)

    def reward(self, target: Target) -> None:
        if target in self._accounts:
            self._accounts[target].recent_finds += 1
