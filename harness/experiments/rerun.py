"""Experiments that run a case as it is: again, by itself, or with a part of the compiler turned off."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.check.case import check_case, check_once
from harness.check.slowness import TOO_SLOW
from harness.experiments.builds import own_mismatches
from harness.experiments.remembered_cures import RememberedCures
from harness.experiments.sample import Sample, cut_to, sample_of, sample_of_verdict, separate_mismatches
from harness.triage.sameness import fails_alike_anywhere
from harness.worker.judge import Verdict
from harness.worker.pool import WorkerPool
from oracles.case import Case
from reports.observation import How

_ROUNDS = 3  # for a mismatch that does not come again at once
# A flaky case passes with any switch now and then, so it must pass this many times as often as it took to fail.
_FLAKY_FACTOR = 4
_NEARLY_LATE = 0.25  # of the patience; a case that needs this much is late whenever the machine is busy


@dataclass(frozen=True)
class Replay:
    """Run a stored case until it fails, or has passed `passes` times."""

    how: How
    name: str  # of its finding or known issue
    case: Case
    target: Target
    passes: int = 1
    old: bool = False
    seconds: float = math.inf  # after which no further pass is started

    def _verdict(self, pool: WorkerPool) -> Verdict:
        if self.how == "known-issue" and pool.other:  # it names a change only if its own case has changed
            return Verdict(own_mismatches(pool, self.case, self.target))
        return check_case(pool, self.case, self.target, quickly=self.how == "known-issue")

    def run(self, pool: WorkerPool) -> Iterator[Sample]:
        until = time.monotonic() + self.seconds
        for tried in range(1, self.passes + 1):  # noqa: B007
            verdict = self._verdict(pool)
            if verdict.limit or verdict.mismatches or time.monotonic() > until:
                break
        yield sample_of_verdict(self.how, self.case, self.target, verdict, name=self.name, tried=tried)
        if self.how == "known-issue":
            return
        # Its finding tells of the first mismatch. A crash on a later call is another, and so is whatever else two
        # builds could differ in. A user's case may be long, and a known bug in one output must not hide the next.
        for other in separate_mismatches(self.case, verdict)[1:]:
            if other.failure or pool.other or self.how == "own-case":
                yield sample_of("by-product", self.case, self.target, other)
        if pool.other and not verdict.mismatches and not verdict.limit:
            there = check_case(pool.other, self.case, self.target)
            yield sample_of_verdict(self.how, self.case, self.target, there, name=self.name, old=not self.old)


@dataclass(frozen=True)
class Experiment:
    subject: Sample

    @property
    def target(self) -> Target:
        return self.subject.target

    @property
    def old(self) -> bool:
        return self.subject.observation.old

    @property
    def is_of_a_hang(self) -> bool:
        return self.subject.mismatch is not None and self.subject.mismatch.kind == "hang"


@dataclass(frozen=True)
class Isolate(Experiment):
    """Find the least that still fails in the same way: a cut of the case, the case, or the pack that it ran in."""

    def _hang(self, pool: WorkerPool) -> Iterator[Sample]:
        """The only experiment that waits the whole timeout. It first sees whether the case is late again."""
        case, of, patience = self.subject.case, self.subject.observation.id, pool.patience(self.target)
        before = pool.framework_seconds
        with pool.within(patience):
            verdict = check_once(pool, case, self.target)
        late = verdict.hangs or pool.framework_seconds - before > _NEARLY_LATE * patience
        if verdict.hangs and patience < pool.options.timeout(self.target):
            verdict = check_once(pool, case, self.target)
        if verdict.hangs:
            yield sample_of("isolated", case, self.target, verdict.mismatches[-1], of=of)
            return
        yield sample_of_verdict(
            "isolated", case, self.target, Verdict(limit=TOO_SLOW if late else verdict.limit), of=of
        )
        for found in separate_mismatches(case, verdict):
            yield sample_of("by-product", case, self.target, found)

    def run(self, pool: WorkerPool) -> Iterator[Sample]:
        first, wanted = self.subject.observation, self.subject.mismatch
        assert wanted
        if self.is_of_a_hang:
            yield from self._hang(pool)
            return
        cases = filter(None, (cut_to(self.subject.case, wanted), self.subject.case, self.subject.pack))
        starts = {case.digest: case for case in cases}
        other = None
        for tried in range(1, _ROUNDS + 1):
            for case in starts.values():
                for found in own_mismatches(pool, case, self.target):
                    if fails_alike_anywhere(found, wanted):
                        yield sample_of("isolated", case, self.target, found, of=first.id, tried=tried)
                        return
                    if case is not self.subject.pack:
                        other = other or (case, found)
        yield sample_of("isolated", self.subject.case, self.target, None, of=first.id, tried=_ROUNDS)
        if other and first.how != "by-product":
            yield sample_of("by-product", other[0], self.target, other[1])


@dataclass(frozen=True)
class TrySwitches(Experiment):
    names: tuple[str, ...]
    tries_to_fail: int = 1

    def run(self, pool: WorkerPool) -> Iterator[Sample]:
        case, passes = self.subject.case, 1 if self.tries_to_fail == 1 else _FLAKY_FACTOR * self.tries_to_fail
        switches, first = mode_of(self.target).switches(case.settings), self.subject.observation
        remembered = RememberedCures(pool, self.target, case) if first.how == "known-issue" else None
        if remembered is not None:  # a lucky pass must not be kept
            passes = _ROUNDS
        for name in self.names:
            if remembered is not None and name in remembered:
                yield sample_of("switched", case, self.target, None, of=first.id, switch=name, tried=0)
                continue
            for tried in range(1, passes + 1):  # noqa: B007
                with pool.within(pool.patience(self.target)):
                    verdict = check_case(pool, case, self.target, switches[name], quickly=True)
                if verdict.limit or verdict.mismatches:
                    break
            if remembered is not None and not (verdict.limit or verdict.mismatches):
                remembered.add(name)
            yield sample_of_verdict("switched", case, self.target, verdict, of=first.id, switch=name, tried=tried)
