"""Reduce a failing case. The reducer knows only a predicate, remembers its answers, and stops when time is up."""

import contextlib
import hashlib
import time
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from typing import NamedTuple

from harness.backends import backends
from harness.backends.site import Target
from harness.check import check_case
from harness.triage import cuts, lowerings, simplifications
from harness.triage.naming import with_tidy_names
from harness.triage.signature import manner, signature_of
from harness.worker.pool import OutOfTimeError, UnavailableError, WorkerPool
from oracles.case import Case, View
from oracles.verdict import Mismatch
from reports.finding import Signature

Edit = Callable[[Case], cuts.Candidates]

_CUTS: tuple[Edit, ...] = (
    cuts.fewer_calls,
    simplifications.plain_settings,
    simplifications.plain_layouts,
    cuts.earlier_ends,
    cuts.values_as_inputs,
    cuts.unwrapped,
    cuts.earlier_results,
    cuts.bypasses,
)
_SIMPLIFICATIONS: tuple[Edit, ...] = (
    simplifications.plain_spellings,
    simplifications.plain_dtypes,
    simplifications.smaller_sizes,
    simplifications.plain_attributes,
    simplifications.plain_lanes,
    cuts.out_of_place,
    simplifications.plain_data,
    lowerings.writes_as_reads,
)
# These only help the reader, so they come last.
_POLISH: tuple[Edit, ...] = (simplifications.lower_ranks, simplifications.smaller_axes)
_CONFIRMATIONS = 3
_PATIENCE_WITH_HANGS = 0.15  # of the timeout, while reducing; the result must then hang for all of it


def _digest(case: Case) -> bytes:
    digest = hashlib.blake2b(repr((case.program, case.settings)).encode())
    for call in case.calls:
        for given in (*call.inputs.values(), *call.buffers.values()):
            digest.update(repr(given).encode() if isinstance(given, View) else given.tobytes())
    return digest.digest()


class Reducer:
    def __init__(self, case: Case, fails: Callable[[Case], bool], seconds: float) -> None:
        self.case, self.fails = case, fails
        self.until = time.monotonic() + seconds
        self._tried = {_digest(case)}

    def _improves(self, edit: Edit) -> bool:
        for candidate in edit(self.case):
            if time.monotonic() > self.until:
                raise OutOfTimeError
            if candidate and candidate.program.inputs and (digest := _digest(candidate)) not in self._tried:
                self._tried.add(digest)
                if self.fails(candidate):
                    self.case = candidate
                    return True
        return False

    def run(self, edits: Sequence[Edit]) -> bool:
        """Apply each edit for as long as it helps. Says whether any did."""
        before = self.case
        for edit in edits:
            while self._improves(edit):
                pass
        return self.case is not before

    def settle(self) -> None:
        while self.run(_SIMPLIFICATIONS) and self.run(_CUTS):
            pass

    def try_lowering(self) -> None:
        """A lowering adds glue, so it stays only if the cuts remove as much again."""
        before = self.case
        try:
            if self._improves(lowerings.flat_addressing):
                self.run(_CUTS)
                self.settle()
        finally:
            if len(self.case.program.operations()) > len(before.program.operations()):
                self.case = before


class Reduction(NamedTuple):
    case: Case
    target: Target  # the simplest mode of the framework that shows it
    mismatch: Mismatch
    signature: Signature
    complete: bool  # the operations were cut as far as the edits go
    variant: Signature | None = None  # of the same operations, before they were respelled and simplified


class _Failing:
    """Whether a case fails in the way that `original` did. Remembers the last that did, with its mismatch."""

    def __init__(self, pool: WorkerPool, target: Target, original: Mismatch) -> None:
        self.pool, self.target, self.mismatch = pool, target, original
        self.case: Case | None = None
        self.wanted = manner(original)

    def __call__(self, case: Case) -> bool:
        for found in check_case(self.pool, case, self.target).mismatches:
            if manner(found) == self.wanted:
                self.case, self.mismatch = case, found
                return True
        return False


def _fails_in_a_simpler_mode(failing: _Failing, case: Case, allowed: Collection[Target]) -> bool:
    """A bug that needs no compiler is reduced, and reported, without one. Moves `failing` to that mode."""
    found_on, modes = failing.target, backends()[failing.target.framework].modes
    simpler = [found_on._replace(mode=mode) for mode in modes[: modes.index(found_on.mode)]]
    for target in (target for target in simpler if target in allowed):
        failing.target = target
        with contextlib.suppress(UnavailableError):
            if failing(case):
                return True
    failing.target = found_on
    return False


def _before_the_error(failing: _Failing, reducer: Reducer) -> Reducer:
    """A value of the wrong shape or dtype makes each kind of later step raise another error. Reduce that value."""
    case = reducer.case
    for candidate in filter(None, chain(cuts.earlier_ends(case), cuts.unwrapped(case))):
        if (seconds := reducer.until - time.monotonic()) <= 0:
            break
        for found in check_case(failing.pool, candidate, failing.target).mismatches:
            if found.kind in ("shape", "dtype"):
                failing.case, failing.mismatch, failing.wanted = candidate, found, manner(found)
                return Reducer(candidate, failing, seconds)
    return reducer


def _reduced(failing: _Failing, reducer: Reducer) -> tuple[Case, Signature | None]:
    """The smallest case so far and, if the cuts went as far as they can, its signature straight after them."""
    seconds, variant = reducer.until - time.monotonic(), None
    with contextlib.suppress(OutOfTimeError):
        reducer.run(_CUTS)
        if failing.mismatch.kind == "exception":
            reducer = _before_the_error(failing, reducer)
            reducer.run(_CUTS)
        variant = signature_of(reducer.case, failing.target, failing.mismatch)
        reducer.settle()
        if failing.mismatch.kind != "exception":  # an exception is known by its words, whatever the operation
            reducer.try_lowering()
        # Polish gets a short while of its own, and makes way for any cut that it opens up.
        reducer.until = min(reducer.until, time.monotonic() + seconds / 8)
        while reducer.run(_POLISH) and reducer.run((*_CUTS, *_SIMPLIFICATIONS)):
            pass
    return reducer.case, variant


def reduce_case(
    pool: WorkerPool,
    starts: Sequence[Case],
    target: Target,
    mismatch: Mismatch,
    seconds: float,
    others: Collection[Target] = (),
) -> Reduction | None:
    """Reduce the first of `starts` that fails as `mismatch` did. None if it does not recur in any.

    The result may be for one of the `others`, if that is a simpler mode and fails alike.
    """
    failing = _Failing(pool, target, mismatch)
    attempts = (case for _ in range(_CONFIRMATIONS) for case in starts)
    case = starts[0] if _fails_in_a_simpler_mode(failing, starts[0], others) else next(filter(failing, attempts), None)
    if case is None:
        return None
    first = failing.case, failing.mismatch
    try:
        pool.patience = _PATIENCE_WITH_HANGS if mismatch.kind == "hang" else 1.0
        smallest, variant = _reduced(failing, Reducer(case, failing, seconds))
    finally:
        pool.patience = 1.0
    rechecked = False
    with contextlib.suppress(OutOfTimeError):
        rechecked = failing(with_tidy_names(smallest))
    if mismatch.kind == "hang" and not rechecked:  # it may only have been slow
        (failing.case, failing.mismatch), variant = first, None
    assert failing.case
    signature = signature_of(failing.case, failing.target, failing.mismatch)
    return Reduction(failing.case, failing.target, failing.mismatch, signature, variant is not None, variant)
