"""The experiment of a comparison: run a mismatch's case on the other build, and confirm a difference on both."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.check import check_case
from harness.experiments.rerun import Experiment
from harness.experiments.sample import Sample, sample_of, sample_of_verdict
from harness.judge import Verdict, badness, is_worse
from harness.worker.pool import WorkerPool
from oracles.case import Case
from oracles.verdict import Mismatch

_ROUNDS = 3
# A bug that reads stray memory gives either build a crash, a wrong shape or a pass, as luck has it.
_ERRATIC_ROUNDS = 6
_FLAKY_ROUNDS = 20
_FLAKY_FAILURES = 5  # with fewer, the other build's passes could be luck


@dataclass(frozen=True)
class CompareBuilds(Experiment):
    def _differs(self, pool: WorkerPool, case: Case, met: Mismatch, other_fails: bool) -> bool | None:
        """Whether this build is worse every time that it fails. None if it does not fail often enough to tell."""
        assert pool.other
        erratic = other_fails or met.kind in ("crash", "shape")
        rounds = 1 if met.kind == "hang" else _ERRATIC_ROUNDS if erratic else _ROUNDS
        tried = failed = 0
        while tried < (rounds if failed in (0, tried) else _FLAKY_ROUNDS):
            for each in (pool, pool.other) if erratic and met.kind != "crash" else ():
                each.renew(self.target)
            mine = [each for each in check_case(pool, case, self.target).mismatches if badness(each) >= badness(met)]
            # In a pack, values have other names.
            mine = [each for each in mine if not (met.name and each.name) or each.name.endswith(met.name)]
            tried, failed = tried + 1, failed + bool(mine)
            if failed:
                theirs = check_case(pool.other, case, self.target)
                if not any(is_worse(each, theirs) for each in mine or [met]):
                    return False
        return True if failed == tried or failed >= _FLAKY_FAILURES else None

    def _on_the_other_build(self, verdict: Verdict, met: Mismatch) -> Iterator[Sample]:
        """What is worse there is a mismatch of that build."""
        first = self.subject.observation
        worse = [found for found in verdict.mismatches if badness(found) > badness(met)]
        for found in worse[:1] if first.how != "by-product" else ():
            yield sample_of("by-product", self.subject.case, self.target, found, old=not first.old)

    def run(self, pool: WorkerPool) -> Iterator[Sample]:
        first, case, met = self.subject.observation, self.subject.case, self.subject.mismatch
        assert met
        assert pool.other
        verdict = check_case(pool.other, case, self.target)
        differs: bool | None = False
        if is_worse(met, verdict):
            answers = (
                self._differs(pool, each, met, bool(verdict.mismatches)) for each in (case, self.subject.pack) if each
            )
            differs = next((answer for answer in answers if answer is not None), None)
        yield sample_of_verdict("compared", case, self.target, verdict, of=first.id, old=not first.old, differs=differs)
        yield from self._on_the_other_build(verdict, met)
