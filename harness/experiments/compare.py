"""The experiment of a comparison: run a mismatch's case on the other build, and confirm a difference on both."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harness.check.case import check_case
from harness.experiments.builds import is_a_change
from harness.experiments.rerun import Experiment
from harness.experiments.sample import Sample, sample_of, sample_of_verdict
from harness.worker.judge import Verdict, badness
from harness.worker.pool import WorkerPool
from oracles.case import Case
from oracles.verdict import Mismatch

_ROUNDS = 3
# A bug that reads stray memory gives either build a crash, a wrong shape or a pass, as luck has it.
_ERRATIC_ROUNDS = 6
_FLAKY_ROUNDS = 40
_FLAKY_FAILURES = 10  # two builds that are as flaky give one of them this many in a row once in a thousand times
# A rarer failure is looked for while that is cheap. What such cases show is added up when they are grouped.
_RARE_ROUNDS, _RARE_CPU_SECONDS = 500, 8.0


def _cpu_seconds(pool: WorkerPool) -> float:
    """Not the clock's, or a busy machine would gather less evidence."""
    return time.thread_time() + sum(each.framework_seconds for each in (pool, pool.other) if each)


class _Tally(NamedTuple):
    differs: bool | None  # None: this case alone cannot tell
    lone_failures: tuple[int, int] = (0, 0)
    tried: int = 1


@dataclass(frozen=True)
class CompareBuilds(Experiment):
    looks_for_rare: bool = True  # False once other cases have shown that change

    def _tally(self, pool: WorkerPool, case: Case, met: Mismatch, other_fails: bool) -> _Tally:
        """Both builds run the case equally often, until the other one fails as badly."""
        assert pool.other
        erratic = other_fails or met.kind in ("crash", "shape")
        rounds = 1 if met.kind == "hang" else _ERRATIC_ROUNDS if erratic else _ROUNDS
        until, failed = _cpu_seconds(pool) + _RARE_CPU_SECONDS * self.looks_for_rare, 0
        for tried in range(1, _RARE_ROUNDS + 1):
            for each in (pool, pool.other) if erratic and met.kind != "crash" else ():
                each.renew(self.target)
            mine = [each for each in check_case(pool, case, self.target).mismatches if badness(each) >= badness(met)]
            # In a pack, values have other names.
            mine = [each for each in mine if not (met.name and each.name) or each.name.endswith(met.name)]
            theirs = check_case(pool.other, case, self.target)
            if not any(is_a_change(pool, each, theirs) for each in mine or [met]):
                return _Tally(False, (failed, int(not mine)), tried)
            failed += bool(mine)
            if failed == tried >= rounds or failed >= _FLAKY_FAILURES:
                return _Tally(True if tried <= _FLAKY_ROUNDS else None, (failed, 0), tried)
            if tried >= (_FLAKY_ROUNDS if failed else rounds) and _cpu_seconds(pool) > until:
                break
        return _Tally(None, (failed, 0), tried)

    def _on_the_new_build(self, verdict: Verdict, met: Mismatch) -> Iterator[Sample]:
        """A case that the old build gets wrong may be worse on the new one, which is a mismatch of its own."""
        first = self.subject.observation
        worse = [found for found in verdict.mismatches if badness(found) > badness(met)]
        for found in worse[:1] if first.old and first.how != "by-product" else ():
            yield sample_of("by-product", self.subject.case, self.target, found, old=False)

    def run(self, pool: WorkerPool) -> Iterator[Sample]:
        first, case, met = self.subject.observation, self.subject.case, self.subject.mismatch
        assert met
        assert pool.other
        # Isolating a hang waits the whole timeout for it, if it turns out to be this build's alone.
        patience = pool.patience(self.target) if self.is_of_a_hang else math.inf
        with pool.within(patience):
            verdict, tally = check_case(pool.other, case, self.target), _Tally(False)
            if is_a_change(pool, met, verdict):
                tally = self._tally(pool, case, met, bool(verdict.mismatches))
            if tally.differs is None and not any(tally.lone_failures) and self.subject.pack:
                tally = self._tally(pool, self.subject.pack, met, bool(verdict.mismatches))
        yield sample_of_verdict(
            "compared", case, self.target, verdict, of=first.id, old=not first.old, **tally._asdict()
        )
        yield from self._on_the_new_build(verdict, met)
