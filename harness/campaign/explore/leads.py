"""Which mismatches of the cheap stage are worth the real target's time."""

from collections import Counter
from random import Random

from harness.experiments.sample import cut_to
from oracles.case import Case
from oracles.verdict import Mismatch
from reports.error_words import error_key


def _likeness(case: Case, mismatch: Mismatch) -> object:
    if mismatch.failure:
        return error_key(mismatch.failure)
    steps = cut_to(case, mismatch).program.operations()
    return mismatch.kind, frozenset((step.op, step.out is None) for step in steps if step.op != "constant")


class Leads:
    """Following one costs as much as screening twenty programs. The first of a kind is always followed, and later
    ones ever more seldom, but never not at all."""

    def __init__(self) -> None:
        self._followed: Counter[object] = Counter()

    def follows(self, rng: Random, case: Case, mismatch: Mismatch) -> bool:
        likeness = _likeness(case, mismatch)
        followed = rng.random() < (1 + self._followed[likeness]) ** -2
        self._followed[likeness] += followed
        return bool(followed)
