"""Share the time among targets, and each one's among its methods, by what they have lately found."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.explore.methods import Method, shares_of
from reports.run import Shard

_BATCHES_A_TURN = 32
_FULL_HEAD_START_SECONDS = 120.0  # a shorter run gives shorter head starts
_RUNNING_SECONDS = 2.0  # what a turn counts for until it has ended
_HALF_LIFE = 900.0  # seconds of the jobs, after which a find counts half
_LEAST_FACTOR, _MOST_FACTOR = 0.5, 4.0  # by which finds change a share
_PRIOR_FINDS = 1.0  # each is taken to have made this many at the common rate, so that one lucky find moves little

Key = TypeVar("Key")


@dataclass
class _Account:
    share: float
    charged: float = 0.0  # seconds, each divided by the weight at the time
    running: int = 0
    # Both fade with time.
    finds: float = 0.0
    seconds: float = 0.0


class _Rivals(Generic[Key]):
    """Whichever has had the least time for its weight goes next."""

    def __init__(self, shares: Mapping[Key, float]) -> None:
        self.accounts = {key: _Account(share) for key, share in shares.items()}

    def _weight(self, account: _Account) -> float:
        """Its share, times its finds over those that it would have made at the common rate."""
        seconds = sum(each.seconds for each in self.accounts.values())
        expected = sum(each.finds for each in self.accounts.values()) * account.seconds / seconds if seconds else 0.0
        factor = (account.finds + _PRIOR_FINDS) / (expected + _PRIOR_FINDS)
        return account.share * min(max(factor, _LEAST_FACTOR), _MOST_FACTOR)

    def next(self, among: Collection[Key]) -> Key:
        def had(key: Key) -> float:
            account = self.accounts[key]
            return account.charged + _RUNNING_SECONDS * account.running / self._weight(account)

        return min((key for key in self.accounts if key in among), key=had)

    def charge(self, key: Key, seconds: float) -> None:
        account = self.accounts[key]
        account.charged += seconds / self._weight(account)
        account.seconds += seconds

    def age(self, seconds: float) -> None:
        kept = 0.5 ** (seconds / _HALF_LIFE)
        for account in self.accounts.values():
            account.finds, account.seconds = kept * account.finds, kept * account.seconds


class Schedule:
    def __init__(
        self, targets: Collection[Target], shard: Shard | None, seconds: float = 0.0, allowed: Method = Method.NONE
    ) -> None:
        self._targets = _Rivals({target: mode_of(target).effort.share for target in targets})
        for target, account in self._targets.accounts.items():
            account.charged = (
                -min(1.0, seconds / _FULL_HEAD_START_SECONDS) * mode_of(target).effort.head_start / account.share
            )
        self._methods = {target: _Rivals(shares_of(target, allowed)) for target in targets}
        first, step = (shard.index - 1, shard.count) if shard else (0, 1)
        # Batch numbers: those that no turn has had yet, and those that one had no time for.
        self._fresh = {(t, each): itertools.count(first, step) for t in targets for each in self._methods[t].accounts}
        self._returned: defaultdict[tuple[Target, Method], list[int]] = defaultdict(list)

    def next_target(self, among: Collection[Target]) -> Target:
        return self._targets.next(among)

    def is_running(self, target: Target) -> bool:
        return self._targets.accounts[target].running > 0

    def _accounts(self, target: Target, methods: Method) -> tuple[_Account, _Account]:
        return self._targets.accounts[target], self._methods[target].accounts[methods]

    def begin(self, target: Target, plainly: bool = False) -> tuple[Method, tuple[int, ...]]:
        """The methods and the batches of the target's next turn."""
        methods = Method.NONE if plainly else self._methods[target].next(self._methods[target].accounts)
        for account in self._accounts(target, methods):
            account.running += 1
        returned = self._returned.pop((target, methods), [])
        fresh = itertools.islice(self._fresh[target, methods], max(0, _BATCHES_A_TURN - len(returned)))
        return methods, (*returned, *fresh)

    def end(self, target: Target, methods: Method, seconds: float, unused: Collection[int], triage: float = 0) -> None:
        """`triage` is the seconds that the turn's mismatches are likely to take, for which its methods pay now."""
        self._returned[target, methods] = sorted((*self._returned[target, methods], *unused))
        for account in self._accounts(target, methods):
            account.running -= 1
        self._targets.charge(target, seconds)
        self._methods[target].charge(methods, seconds + triage)
        self._targets.age(seconds)
        for each in self._methods.values():
            each.age(seconds)

    def charge_triage(self, target: Target, seconds: float) -> None:
        self._targets.charge(target, seconds)

    def reward(self, target: Target, methods: Method, finds: float) -> None:
        for account in self._accounts(target, methods):
            account.finds += finds
