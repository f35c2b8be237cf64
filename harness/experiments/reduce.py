"""Reduce a failing case on a target: in the cheapest way that shows its bug, and without sliding into another."""

import contextlib
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from harness.backends.backend import Switch, UnsupportedError
from harness.backends.site import Target
from harness.backends.targets import mode_of, simpler_modes
from harness.experiments.builds import own_mismatches
from harness.experiments.rerun import Experiment
from harness.experiments.sample import Sample, sample_of
from harness.experiments.together import passing_together
from harness.reduce import cuts
from harness.reduce.naming import with_tidy_names
from harness.reduce.reducer import CUTS, Reducer
from harness.triage.describe import describe
from harness.triage.sameness import Cause, fails_alike_in, symptom_of
from harness.triage.signature import signature_of
from harness.worker.pool import OutOfTimeError, WorkerPool
from oracles.case import Case
from oracles.dtypes import Array
from oracles.verdict import Mismatch, symptom, wrong_elements

_LOST_WORKER_FACTOR = 2  # every step of such a reduction waits for a new worker


class Reduction(NamedTuple):
    case: Case
    target: Target
    mismatch: Mismatch
    complete: bool
    passed: tuple[Case, ...] = ()  # the failing cases on the way, the largest first
    stopped_at: tuple[str, ...] = ()  # the ids of the causes that it was shown to fit, without being completed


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


class _StillFails:
    """Whether a case still fails in the same way. Remembers the last that did, with its mismatch."""

    def __init__(self, pool: WorkerPool, start: Reduction, switch: Switch | None, causes: Sequence[Cause]) -> None:
        self.pool, self.switch = pool, switch
        self.case, self.target, self.mismatch = start.case, start.target, start.mismatch
        self.passed: list[Case] = []
        self.any_crash = False
        self.unbuilt: Switch | None = None  # for as long as the failure is an exception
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
        mismatches = own_mismatches(self.pool, case, self.target, self.switch or self.unbuilt)
        if self.mismatch.kind == "crash" and any(not found.failure for found in mismatches):
            self.pool.renew(self.target)  # it may have corrupted memory, and the next case would crash for that
        for found in mismatches:
            alike = symptom_of(found) == symptom_of(self.mismatch) or (self.any_crash and found.kind == "crash")
            if alike and not self._slides(case, found):
                self.case, self.mismatch = case, found
                self.passed.append(case)
                return True
        return False

    def spare_the_build(self) -> None:
        """If the error comes before any generated code runs, a candidate that gets so far has passed."""
        self.unbuilt = None if self.switch else mode_of(self.target).unbuilt
        if self.unbuilt and not self(self.case):
            self.unbuilt = None

    def causes_that_fit(self, reducer: Reducer, causes: Iterable[Cause]) -> tuple[str, ...]:
        """Those whose every condition the case needs. Further edits would only give a smaller case of the same."""
        seen = describe(self.case, self.target, self.mismatch)
        fitting = [cause for cause in causes if cause.fits(seen)]

        def still_fits(case: Case) -> bool:
            with contextlib.suppress(UnsupportedError):
                edited = seen.model_copy(update={"signature": signature_of(case, self.target, self.mismatch)})
                return all(cause.fits(edited) for cause in fitting)
            return True  # the target cannot run it, so there is nothing to try

        return tuple(sorted({cause.id for cause in fitting})) if fitting and reducer.needs(still_fits) else ()

    def go_before_the_error(self, reducer: Reducer) -> Reducer:
        """A value of the wrong shape or dtype makes each kind of later step raise another error. Reduce that value."""
        for candidate in filter(None, chain(cuts.earlier_ends(reducer.case), cuts.unwrapped(reducer.case))):
            if (seconds := reducer.until - time.monotonic()) <= 0:
                break
            for found in own_mismatches(self.pool, candidate, self.target, self.switch):
                if found.kind in ("shape", "dtype"):
                    self.case, self.mismatch, self.other_bugs, self.unbuilt = candidate, found, [], None
                    return Reducer(candidate, self, seconds, reducer.passing)
        return reducer


def reduce_case(
    pool: WorkerPool,
    start: Reduction,
    seconds: float,
    switch: Switch | None = None,
    causes: Sequence[Cause] = (),
    may_stop: bool = False,
) -> Reduction:
    """`causes` are the bugs that are already known or found. It must not slide into one, and `may_stop` at one."""
    failing, complete, kind = _StillFails(pool, start, switch, causes), False, start.mismatch.kind
    # An eager run has no compilation to share, and an error or a crash would take the neighbours' answers along.
    shares = bool(mode_of(start.target).builds_on) and not start.mismatch.failure
    passing = partial(passing_together, pool, start.target, switch) if shares else None
    reducer = Reducer(start.case, failing, seconds, passing)
    with pool.within(pool.patience(start.target)), contextlib.suppress(OutOfTimeError):
        # A crash that moves about by itself cannot be followed by its stack.
        failing.any_crash = kind == "crash" and not failing(start.case)
        if kind == "exception":
            failing.spare_the_build()
        reducer.run(CUTS)
        if kind == "exception":
            reducer = failing.go_before_the_error(reducer)
            reducer.run(CUTS)
        if may_stop and (fitting := failing.causes_that_fit(reducer, causes)):
            return Reduction(failing.case, start.target, failing.mismatch, False, tuple(failing.passed), fitting)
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


def _how_far(reduction: Reduction) -> dict[str, object]:
    return {"complete": reduction.complete, "stopped_at": reduction.stopped_at}


@dataclass(frozen=True)
class Reduce(Experiment):
    causes: tuple[Cause, ...] = ()
    switch: str = ""  # reduce what still fails with this one
    may_stop: bool = False  # once it has been shown to fit one of the causes

    def _seconds(self, pool: WorkerPool, target: Target) -> float:
        assert self.subject.mismatch
        wanted = mode_of(target).effort.reduce_seconds
        if self.subject.mismatch.kind in ("crash", "hang"):
            wanted *= _LOST_WORKER_FACTOR
        return min(wanted, 0.9 * (pool.deadline - time.monotonic()))

    def _failing_as_met(self, pool: WorkerPool, case: Case) -> Mismatch | None:
        met = self.subject.mismatch
        assert met
        found = own_mismatches(pool, case, self.target)
        alike = (each for each in found if symptom_of(each) == symptom_of(met))
        return next(alike, None) or next((each for each in found if fails_alike_in(each, met)), None)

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
        if self.switch:
            yield self.target, mode_of(self.target).switches(self.subject.case.settings)[self.switch]
            return
        yield from ((target, None) for target in simpler_modes(self.target))
        for cheaper in filter(None, (mode_of(self.target).screen, mode_of(self.target).shortcut)):
            yield self.target, cheaper

    def run(self, pool: WorkerPool) -> Iterator[Sample]:
        # A hang has had the whole timeout, and the reproducer of what is left of it gets that again.
        with pool.within(pool.patience(self.target) if self.is_of_a_hang else math.inf):
            yield from self._reduced(pool)

    def _reduced(self, pool: WorkerPool) -> Iterator[Sample]:
        case, met = self.subject.case, self.subject.mismatch
        assert met
        fields = {"of": self.subject.observation.id, "switch": self.switch}
        for target, switch in self._ways():
            found = own_mismatches(pool, case, target, switch)
            if not (alike := next((each for each in found if switch or fails_alike_in(each, met)), None)):
                continue
            start = Reduction(case, target, alike, complete=False)
            small = reduce_case(pool, start, self._seconds(pool, target), switch, self.causes, self.may_stop)
            # It counts only if what is left still fails where, and as, the mismatch was met.
            if not (again := self._failing_as_met(pool, small.case)):
                if switch and not self.switch:
                    kept = self._last_that_holds(pool, small.passed, Reduction(case, target, met, complete=False))
                    case, met = kept.case, kept.mismatch
                continue
            if target == self.target:
                yield sample_of("reduced", small.case, target, again, **fields | _how_far(small))
                return
            reduced = sample_of("reduced", small.case, target, small.mismatch, **fields | _how_far(small))
            yield reduced
            yield sample_of("rechecked", small.case, self.target, again, of=reduced.observation.id)
            return
        if self.switch:
            yield sample_of("reduced", case, self.target, met, **fields)
            return
        start = Reduction(case, self.target, met, complete=False)
        small = reduce_case(pool, start, self._seconds(pool, self.target), None, self.causes, self.may_stop)
        yield sample_of("reduced", small.case, self.target, small.mismatch, **fields | _how_far(small))
