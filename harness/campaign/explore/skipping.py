"""Spend less time on bugs that this run keeps meeting. Every skipped program is counted under the finding's id."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from harness.backends.emit import Source, data_facts
from harness.experiments.signature import source_signature
from oracles.program import walk
from oracles.verdict import Kind, Mismatch, symptom
from reports.finding import Signature

# Some always run, so that a second bug in such programs still shows, and a pattern that is too wide corrects itself.
_MOST_SKIPPED = 0.95
_SPECIAL_VALUES = ("non-finite", "nan", "infinite")


class Nuisance(NamedTuple):
    """A finding that has been hit again and again, with the signatures of its reduced cases."""

    id: str
    kind: Kind
    patterns: tuple[Signature, ...]

    @property
    def needs_special_values(self) -> bool:
        return all(any("non-finite" in step for step in pattern.steps) for pattern in self.patterns)


def _without_data(pattern: Signature) -> Signature:
    steps = tuple(tuple(trait for trait in step if trait not in _SPECIAL_VALUES) for step in pattern.steps)
    return Signature(steps=steps, traits=pattern.traits)


class Skipping:
    """Each repeat costs an experiment, an exception spoils a whole pack, and a crash costs a worker. Programs that
    have all that such a bug needs are skipped, about as often as those that ran have failed."""

    def __init__(self) -> None:
        self.ran: Counter[str] = Counter()
        self.failed: Counter[str] = Counter()

    @staticmethod
    def resembled(source: Source, nuisances: Sequence[Nuisance]) -> list[Nuisance]:
        operations = {step.op for step, _ in walk(source.case.program.steps)}
        special = any(nuisance.needs_special_values for nuisance in nuisances) and data_facts(source.case).non_finite
        near = [
            (nuisance, _without_data(pattern) if special and nuisance.needs_special_values else pattern)
            for nuisance in nuisances
            for pattern in nuisance.patterns
            if all(step[0] in operations for step in pattern.steps)
        ]
        if not near:
            return []
        signature = source_signature(source, with_data=False)
        return list({nuisance.id: nuisance for nuisance, pattern in near if pattern.within(signature)}.values())

    def _rate(self, nuisance: Nuisance) -> float:
        return (1 + self.failed[nuisance.id]) / (2 + self.ran[nuisance.id])

    def chance_of_failing(self, resembled: Sequence[Nuisance]) -> float:
        """To raise, crash or hang, which a whole pack then does."""
        return max((self._rate(each) for each in resembled if each.kind in ("exception", "crash", "hang")), default=0.0)

    def reason_to_skip(self, rng: Random, resembled: Sequence[Nuisance]) -> Nuisance | None:
        likeliest = max(resembled, key=self._rate, default=None)
        return likeliest if likeliest and rng.random() < min(1.5 * self._rate(likeliest), _MOST_SKIPPED) else None

    def note(self, resembled: Sequence[Nuisance], mismatches: Sequence[Mismatch]) -> None:
        for nuisance in resembled:
            self.ran[nuisance.id] += 1
            self.failed[nuisance.id] += any(symptom(found.kind) == symptom(nuisance.kind) for found in mismatches)
