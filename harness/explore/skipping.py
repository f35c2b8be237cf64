"""Spend less time on bugs that this run keeps meeting. Every skipped program is counted under the finding's id."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from harness.backends.emit import Source, data_facts
from harness.triage.signature import source_signature
from oracles.ops import OPERATIONS
from oracles.program import walk
from oracles.verdict import Kind, Mismatch, symptom
from reports.error_words import error_key
from reports.finding import Signature

# Some always run, so that a second bug in such programs still shows, and a pattern that is too wide corrects itself.
_MOST_SKIPPED = 0.95
_MATCH_PRIOR = 0.2  # failures in two runs. A match may be far wider than its bug, which a reduced case is not
_SPOILING = {"exception", "crash", "hang"}
_SPECIAL_VALUES = ("non-finite", "nan", "infinite")


class Nuisance(NamedTuple):
    """A finding that has been hit again and again, and programs that may well hit it too."""

    id: str
    kinds: tuple[Kind, ...]
    patterns: tuple[Signature, ...]
    error: str = ""  # part of the words of its failures
    match: int | None = None  # which of its cause's matches the pattern is. None: they are its reduced cases'

    @property
    def key(self) -> object:
        return self.id, self.match

    def may_be(self, found: Mismatch) -> bool:
        return symptom(found.kind) in map(symptom, self.kinds) and self.error in error_key(found.failure)

    @property
    def needs_special_values(self) -> bool:
        return all(
            any(trait in step for step in pattern.steps for trait in _SPECIAL_VALUES) for pattern in self.patterns
        )


def _without_data(pattern: Signature) -> Signature:
    steps = tuple(tuple(trait for trait in step if trait not in _SPECIAL_VALUES) for step in pattern.steps)
    return Signature(steps=steps, traits=pattern.traits)


class Skipping:
    """Each repeat costs an experiment, an exception spoils a whole pack, and a crash costs a worker. Programs that
    have all that such a bug needs are skipped, about as often as those that ran have failed."""

    def __init__(self) -> None:
        self.ran: Counter[object] = Counter()
        self.failed: Counter[object] = Counter()

    @staticmethod
    def resembled(source: Source, nuisances: Sequence[Nuisance]) -> list[Nuisance]:
        operations = {step.op for step, _ in walk(source.case.program.steps)}
        special = any(nuisance.needs_special_values for nuisance in nuisances) and data_facts(source.case).non_finite
        near = [
            (nuisance, _without_data(pattern) if special and nuisance.needs_special_values else pattern)
            for nuisance in nuisances
            for pattern in nuisance.patterns
            if all(step[0] in operations or step[0] not in OPERATIONS for step in pattern.steps)
        ]
        if not near:
            return []
        signature = source_signature(source, with_data=False)
        return list({nuisance.key: nuisance for nuisance, pattern in near if pattern.within(signature)}.values())

    def _rate(self, nuisance: Nuisance) -> float:
        expected = 1.0 if nuisance.match is None else _MATCH_PRIOR
        return (expected + self.failed[nuisance.key]) / (2 + self.ran[nuisance.key])

    def chance_of_failing(self, resembled: Sequence[Nuisance]) -> float:
        """To raise, crash or hang, which a whole pack then does."""
        return max((self._rate(each) for each in resembled if _SPOILING.intersection(each.kinds)), default=0.0)

    def reason_to_skip(self, rng: Random, resembled: Sequence[Nuisance]) -> Nuisance | None:
        likeliest = max(resembled, key=self._rate, default=None)
        return likeliest if likeliest and rng.random() < min(1.5 * self._rate(likeliest), _MOST_SKIPPED) else None

    def note(self, resembled: Sequence[Nuisance], mismatches: Sequence[Mismatch]) -> None:
        for nuisance in resembled:
            self.ran[nuisance.key] += 1
            self.failed[nuisance.key] += any(map(nuisance.may_be, mismatches))
