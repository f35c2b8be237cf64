"""Reduce a failing case on a target: in the cheapest way that shows its bug, and without sliding into another."""

import contextlib
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from harness.backends import backends
from harness.backends.backend import Switch
from harness.backends.site import Target
from harness.backends.targets import simpler_modes
from harness.experiments.builds import own_mismatches
from harness.experiments.rerun import Experiment
from harness.experiments.sample import Sample, sample_of
from harness.reduce import cuts
from harness.reduce.naming import with_tidy_names
from harness.reduce.reducer import CUTS, Reducer
from harness.triage.describe import describe
from harness.triage.signature import symptom_of
from harness.worker.pool import OutOfTimeError, WorkerPool
from oracles.case import Case
from oracles.dtypes import Array
from oracles.verdict import Mismatch, symptom, wrong_elements
from reports.sameness import Cause

_LOST_WORKER_FACTOR = 2  # every step of such a reduction waits for a new worker


class Reduction(NamedTuple):
    case: Case
    target: Target
    mismatch: Mismatch
    complete: bool
    passed: tuple[Case, ...] = ()  # the failing cases on the way, the largest first


def _wrong_values(mismatch: Mismatch) -> Array | None:
    if not (mismatch.got and mismatch.expected):
        return None
    got = mismatch.got.array
    return (
        got[wrong_elements(mismatch.expected, got)]
        if symptom(mismatch.kind) == "value" and got.shape == mismatch.expected.shape
        else got.ravel()
    )


def _same_result(one: Mismatch, other: Mismatch) -> bool:
    first, second = _wrong_values(one), _wrong_values(other)
    if first is not None and second is not None:
        return np.array_equal(first, second, equal_nan=True)
    return symptom_of(one) == symptom_of(other)


class _Failing:
    """Whether a case still fails in the same way. Remembers the last that did, with its mismatch."""

    def __init__(self, pool: WorkerPool, start: Reduction, switch: Switch | None, causes: Sequence[Cause]) -> None:
        self.pool, self.switch = pool, switch
        self.case, self.target, self.mismatch = start.case, start.target, start.mismatch
        self.passed: list[Case] = []
        self.any_crash = False
        # Where a bug has a cure, trying that on the original shows whether the reduction slid into it.
        seen = describe(self.case, self.target, self.mismatch)
        self.other_bugs = [cause for cause in causes if not cause.cures and not cause.resembles(seen)]

    def _slides(self, case: Case, found: Mismatch) -> bool:
        """An edit that gives another wrong result, and makes the case look like another bug, may have met that bug."""
        if not self.other_bugs or _same_result(found, self.mismatch):
            return False
        seen = describe(case, self.target, found)
        return any(cause.resembles(seen) for cause in self.other_bugs)

    def __call__(self, case: Case) -> bool:
        for found in own_mismatches(self.pool, case, self.target, self.switch):
            alike = symptom_of(found) == symptom_of(self.mismatch) or (self.any_crash and found.kind == "crash")
            if alike and not self._slides(case, found):
                self.case, self.mismatch = case, found
                self.passed.append(case)
                return True
        return False

    def go_before_the_error(self, reducer: Reducer) -> Reducer:
        """A value of the wrong shape or dtype makes each kind of later step raise another error. Reduce that value."""
        for candidate in filter(None, chain(cuts.earlier_ends(reducer.case), cuts.unwrapped(reducer.case))):
            if (seconds := reducer.until - time.monotonic()) <= 0:
                break
            for found in own_mismatches(self.pool, candidate, self.target, self.switch):
                if found.kind in ("shape", "dtype"):
                    self.case, self.mismatch, self.other_bugs = candidate, found, []
                    return Reducer(candidate, self, seconds)
        return reducer


def reduce_case(
    pool: WorkerPool, start: Reduction, seconds: float, switch: Switch | None = None, causes: Sequence[Cause] = ()
) -> Reduction:
    """`causes` are the bugs that are already known or found, into which it must not slide."""
    failing, complete = _Failing(pool, start, switch, causes), False
    reducer, kind = Reducer(start.case, failing, seconds), start.mismatch.kind
    with pool.within(pool.patience(start.target)), contextlib.suppress(OutOfTimeError):
        # One that moves about by itself cannot be followed by its stack.
        failing.any_crash = kind == "crash" and not failing(start.case)
        reducer.run(CUTS)
        if kind == "exception":
            reducer = failing.go_before_the_error(reducer)
            reducer.run(CUTS)
        reducer.simplify()
        complete = True
        if failing.mismatch.kind != "exception":  # an exception is known by its words, whatever the operation
            reducer.try_lowering()
        reducer.polish(seconds / 16)
    if pool.options.own.replacements:
        with pool.within(pool.patience(start.target)), contextlib.suppress(OutOfTimeError):
            if failing(reducer.case):  # the last case to fail may have been a lowering that was given up
                reducer.show_arguments(seconds / 8)
    with contextlib.suppress(OutOfTimeError):
        if failing(with_tidy_names(reducer.case)):
            return Reduction(failing.case, start.target, failing.mismatch, complete, tuple(failing.passed))
    # It is flaky, time is up, or what seemed to hang was only slow.
    return start if kind == "hang" else Reduction(failing.case, start.target, failing.mismatch, complete)


def _may_be_one_bug(simpler: Mismatch, met: Mismatch) -> bool:
    """A compiler words an error otherwise, or refuses a value whose type an eager run merely gets wrong."""
    if met.kind == "exception":
        return simpler.kind in ("exception", "shape", "dtype")
    return symptom(simpler.kind) == symptom(met.kind)


@dataclass(frozen=True)
class Reduce(Experiment):
    causes: tuple[Cause, ...] = ()
    switch: str = ""  # reduce what still fails with this one

    def _seconds(self, pool: WorkerPool, target: Target) -> float:
        assert self.subject.mismatch
        wanted = backends()[target.framework].paces[target.mode].reduce_seconds
        if self.subject.mismatch.kind in ("crash", "hang"):
            wanted *= _LOST_WORKER_FACTOR
        return min(wanted, 0.9 * (pool.deadline - time.monotonic()))

    def _failing_as_met(self, pool: WorkerPool, case: Case) -> Mismatch | None:
        met = self.subject.mismatch
        assert met
        found = own_mismatches(pool, case, self.target)
        alike = (each for each in found if symptom_of(each) == symptom_of(met))
        return next(alike, None) or next((each for each in found if _may_be_one_bug(each, met)), None)

    def _last_that_holds(self, pool: WorkerPool, passed: Sequence[Case], start: Reduction) -> Reduction:
        """Of the cases that a cheap stage has passed through, by halving. Its first edits are mostly good."""
        while passed:
            middle = len(passed) // 2
            found = own_mismatches(pool, passed[middle], self.target)
            if alike := next((each for each in found if symptom_of(each) == symptom_of(start.mismatch)), None):
                start, passed = start._replace(case=passed[middle], mismatch=alike), passed[middle + 1 :]
            else:
                passed = passed[:middle]
        return start

    def _ways(self) -> Iterator[tuple[Target, Switch | None]]:
        backend = backends()[self.target.framework]
        if self.switch:
            yield self.target, backend.switches(self.target, self.subject.case.settings)[self.switch]
            return
        yield from ((target, None) for target in simpler_modes(self.target))
        for cheaper in filter(None, (backend.screen(self.target), backend.shortcut(self.target))):
            yield self.target, cheaper

    def run(self, pool: WorkerPool) -> Iterator[Sample]:
        # A hang has had the whole timeout, and the reproducer of what is left of it gets that again.
        with pool.within(pool.patience(self.target) if self.is_of_a_hang else math.inf):
            yield from self._reduced(pool)

    def _reduced(self, pool: WorkerPool) -> Iterator[Sample]:
        case, met = self.subject.case, self.subject.mismatch
        assert met
        fields = {"of": self.subject.observation.id, "label": self.switch}
        for target, switch in self._ways():
            found = own_mismatches(pool, case, target, switch)
            if not (alike := next((each for each in found if switch or _may_be_one_bug(each, met)), None)):
                continue
            start = Reduction(case, target, alike, complete=False)
            small = reduce_case(pool, start, self._seconds(pool, target), switch, self.causes)
            # It counts only if what is left still fails where, and as, the mismatch was met.
            if not (again := self._failing_as_met(pool, small.case)):
                if switch and not self.switch:
                    kept = self._last_that_holds(pool, small.passed, Reduction(case, target, met, complete=False))
                    case, met = kept.case, kept.mismatch
                continue
            if target == self.target:
                yield sample_of("reduced", small.case, target, again, complete=small.complete, **fields)
                return
            reduced = sample_of("reduced", small.case, target, small.mismatch, complete=small.complete, **fields)
            yield reduced
            yield sample_of("rechecked", small.case, self.target, again, of=reduced.observation.id)
            return
        if self.switch:
            yield sample_of("reduced", case, self.target, met, **fields)
            return
        start = Reduction(case, self.target, met, complete=False)
        small = reduce_case(pool, start, self._seconds(pool, self.target), None, self.causes)
        yield sample_of("reduced", small.case, self.target, small.mismatch, complete=small.complete, **fields)
