"""The plain way to use the same strategies: one ordinary `@given`, every target in lockstep, one data set a program.

It has the same operations, spellings, settings, workers and verdicts as a campaign. It also goes on after a mismatch,
which an ordinary test would not, or the first real bug would end it.
"""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from random import Random

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings

from harness.backends import backends
from harness.backends.backend import UnsupportedError
from harness.backends.emit import Source, emit
from harness.backends.site import Option, Options, Site, Target
from harness.backends.targets import mode_of
from harness.check.case import check_source, missing_from_release
from harness.check.probe import probe
from harness.explore.counts import Counts
from harness.explore.identity import sequence_digest, spelled_digest, structure_digest
from harness.worker.pool import OutOfTimeError, UnavailableError, WorkerPool
from oracles.case import Case
from oracles.reference import Expectation, expectations
from reports.run import TargetRun
from strategies.programs import cases

_ENDLESS = settings(
    max_examples=10**9,
    phases=[Phase.generate],
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    verbosity=Verbosity.quiet,
)


class _Stop(BaseException):
    """Not an Exception, which Hypothesis would take for a failing example and run again."""


class Baseline:
    def __init__(self, pool: WorkerPool, targets: Sequence[Target], run_seed: int) -> None:
        self.pool, self.run_seed, self.rng = pool, run_seed, Random(run_seed)
        self.counts = {target: Counts() for target in targets}
        self.framework_seconds = dict.fromkeys(targets, 0.0)
        self.cpu_seconds = 0.0  # of all targets together: in lockstep each waits for the others
        for target in targets:  # as in a campaign, starting the workers is not timed
            if (report := probe(pool, target).report).status != "ran":
                raise UnavailableError(f"{target}: {report.reason}")

    def _any_spelling(self, site: Site, default: Option, others: Options) -> Option:
        return self.rng.choice([default, *others])

    def _mismatching(self, case: Case, expected: Sequence[Expectation], target: Target) -> Source | None:
        backend, counts, before = backends()[target.framework], self.counts[target], self.pool.framework_seconds
        case = case.with_settings(mode_of(target).explored_settings(case.settings))
        try:
            source = emit(case, backend, target, self._any_spelling)
        except UnsupportedError:
            return None
        if missing_from_release(self.pool, source, target):
            return None
        verdict = check_source(self.pool, source, target, expected)
        self.framework_seconds[target] += self.pool.framework_seconds - before
        if not verdict.limit:
            operations = case.program.operations()
            counts.programs[spelled_digest(structure_digest(case.program), source)] = len(operations)
            counts.sequences.add(sequence_digest(operations))
            counts.executions += len(verdict.results)
        return source if verdict.mismatches else None

    def stop(self) -> None:
        self.pool.deadline = -math.inf

    def run(self, seconds: float, is_planted: Callable[[Case, Target, float], bool] = lambda *_: False) -> None:
        """`is_planted` sees each mismatch, with the seconds so far. The clock stops while it decides.

        What a planted fault costs, a hang or a new worker, is given back, so that it delays the finding of no other.
        """
        own, framework = time.thread_time(), self.pool.framework_seconds
        self.pool.deadline = time.monotonic() + seconds

        @seed(self.run_seed)
        @settings(_ENDLESS)
        @given(cases(data_sets=1))
        def agrees_everywhere(case: Case) -> None:
            expected = expectations(case)
            for target in self.counts:
                began = time.monotonic()
                try:
                    source = self._mismatching(case, expected, target)
                except OutOfTimeError:
                    raise _Stop from None
                paused = time.monotonic()
                if source and is_planted(source.case, target, seconds - (self.pool.deadline - paused)):
                    self.pool.facts(target)
                    paused = began
                self.pool.deadline += time.monotonic() - paused

        with contextlib.suppress(_Stop):
            agrees_everywhere()
        self.pool.deadline = math.inf
        self.cpu_seconds += time.thread_time() - own + self.pool.framework_seconds - framework

    def records(self) -> dict[str, TargetRun]:
        """Each target's counts. It is charged its own framework's time, and an equal part of the rest."""
        outside = self.cpu_seconds - sum(self.framework_seconds.values())
        return {
            str(target): TargetRun(
                status="ran",
                programs=len(counts.programs),
                executions=counts.executions,
                operations=sum(counts.programs.values()),
                sequences=len(counts.sequences),
                cpu_seconds=self.framework_seconds[target] + outside / len(self.counts),
                framework_seconds=self.framework_seconds[target],
            )
            for target, counts in self.counts.items()
        }
