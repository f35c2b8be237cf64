"""Which mismatches of the cheap stage are worth the real target's time."""

import contextlib
from collections import Counter
from random import Random

from harness.backends.backend import Switch
from harness.backends.site import Target
from harness.check.case import check_case
from harness.reduce.cuts import fewer_calls
from harness.reduce.reducer import CUTS, Reducer
from harness.triage.signature import symptom_of
from harness.worker.pool import OutOfTimeError, WorkerPool
from oracles.case import Case
from oracles.verdict import Mismatch

_CUTTING_SECONDS = 3.0
# A write that overlaps its source raises in the cheap stage, but in real code it goes wrong only with some data.
_CUTS = tuple(cut for cut in CUTS if cut is not fewer_calls)


def essence(pool: WorkerPool, target: Target, screen: Switch, case: Case, mismatch: Mismatch) -> Case:
    """The steps that a lead needs. They tell it from other leads, and the real target compiles them sooner."""

    def fails(candidate: Case) -> bool:
        return symptom_of(mismatch) in map(symptom_of, check_case(pool, candidate, target, screen).mismatches)

    if mismatch.kind in ("crash", "hang"):  # each try would cost a worker
        return case
    reducer = Reducer(case, fails, _CUTTING_SECONDS)
    with contextlib.suppress(OutOfTimeError), pool.within(pool.patience(target)):
        reducer.run(_CUTS)
    return reducer.case


def _likeness(case: Case, mismatch: Mismatch) -> object:
    steps = () if mismatch.kind in ("crash", "hang") else case.program.operations()
    return symptom_of(mismatch), frozenset((step.op, step.out is None) for step in steps if step.op != "constant")


class Leads:
    """Following one, with its triage, costs as much as screening a hundred programs. The first of a kind is always
    followed, and later ones ever more seldom, but never not at all."""

    def __init__(self) -> None:
        self._followed: Counter[object] = Counter()

    def follows(self, rng: Random, case: Case, mismatch: Mismatch) -> bool:
        likeness = _likeness(case, mismatch)
        followed = rng.random() < (1 + self._followed[likeness]) ** -3
        self._followed[likeness] += followed
        return bool(followed)
