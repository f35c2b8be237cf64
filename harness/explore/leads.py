"""Which mismatches of the cheap stage are worth the real target's time."""

import contextlib
from random import Random

from harness.backends.backend import Switch
from harness.backends.emit import Source
from harness.backends.site import Target
from harness.check.case import check_case
from harness.reduce.cuts import fewer_calls
from harness.reduce.reducer import CUTS, Reducer
from harness.triage.describe import symptom_alone
from harness.triage.sameness import resembles, symptom_of, whole_match
from harness.triage.signature import source_signature
from harness.worker.pool import OutOfTimeError, WorkerPool
from oracles.case import Case
from oracles.verdict import Mismatch
from reports.known import Match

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


class Leads:
    """Following one, with its triage, costs as much as screening a hundred programs. One that resembles no earlier
    one is always followed, and later ones ever more seldom, but never not at all."""

    def __init__(self) -> None:
        self._followed: list[Match] = []

    def follows(self, rng: Random, source: Source, mismatch: Mismatch) -> bool:
        seen = symptom_alone(mismatch)
        # A crash or a hang has not been cut down, so its steps say nothing.
        steps = () if mismatch.kind in ("crash", "hang") else source_signature(source, with_data=False).steps
        # Only the cuts have been made, so its other traits are mostly by chance.
        outline = tuple((operation, *{"in-place"}.intersection(traits)) for operation, *traits in steps)
        seen.signature.steps = outline
        alike = sum(len(match.steps) == len(outline) and resembles(seen, match) for match in self._followed)
        if followed := rng.random() < (1 + alike) ** -3:
            self._followed.append(whole_match(seen))
        return bool(followed)
