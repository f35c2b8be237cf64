"""Spend less time on bugs that this run keeps meeting. Every skipped program is counted under the finding's id."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from harness.backends.emit import Source, data_facts
from harness.triage.describe import symptom_alone
from harness.triage.sameness import has_symptom, has_traits
from harness.triage.signature import source_signature
from oracles.verdict import Mismatch
from reports.known import Match

# Some always run, so that a second bug in such programs still shows, and a match that is too wide corrects itself.
_MOST_SKIPPED = 0.95
_SPOILING = {"exception", "crash", "hang"}
_SPECIAL_VALUES = frozenset(("non-finite", "nan", "infinite"))


@dataclass(frozen=True)
class Frequent:
    """A finding that has been met again and again, and what those programs have that may well meet it too."""

    id: str
    match: Match
    chance: float = 0.5  # that one of them fails, until some have run

    @cached_property
    def key(self) -> object:
        return self.id, *self.match.steps, self.match.error

    @cached_property
    def traits(self) -> frozenset[str]:
        return frozenset(trait for step in self.match.steps for trait in step.split())

    @property
    def needs_special_values(self) -> bool:
        return not self.traits.isdisjoint(_SPECIAL_VALUES)

    @cached_property
    def without_data(self) -> Match:
        """Which step gets NaN or infinity is known only once the reference has run."""
        steps = [" ".join(set(step.split()) - _SPECIAL_VALUES) for step in self.match.steps]
        return self.match.model_copy(update={"steps": steps})


class Skipping:
    """Each repeat costs an experiment, an exception spoils a whole pack, and a crash costs a worker. Programs that
    have all that such a bug needs are skipped, about as often as those that ran have failed."""

    def __init__(self) -> None:
        self.ran: Counter[object] = Counter()
        self.failed: Counter[object] = Counter()

    @staticmethod
    def resembled(source: Source, frequent: Sequence[Frequent]) -> list[Frequent]:
        if not frequent:
            return []
        signature = source_signature(source, with_data=False)
        traits = set().union(*signature.steps)
        if any(each.needs_special_values for each in frequent) and data_facts(source.case).non_finite:
            traits |= _SPECIAL_VALUES
        return [each for each in frequent if each.traits <= traits and has_traits(signature, each.without_data)]

    def _rate(self, frequent: Frequent) -> float:
        return (2 * frequent.chance + self.failed[frequent.key]) / (2 + self.ran[frequent.key])

    def chance_of_failing(self, resembled: Sequence[Frequent]) -> float:
        """To raise, crash or hang, which a whole pack then does."""
        return max((self._rate(each) for each in resembled if _SPOILING.intersection(each.match.kinds)), default=0.0)

    def reason_to_skip(self, rng: Random, resembled: Sequence[Frequent]) -> Frequent | None:
        likeliest = max(resembled, key=self._rate, default=None)
        return likeliest if likeliest and rng.random() < min(1.5 * self._rate(likeliest), _MOST_SKIPPED) else None

    def note(self, resembled: Sequence[Frequent], mismatches: Sequence[Mismatch]) -> None:
        failures = list(map(symptom_alone, mismatches)) if resembled else []
        for frequent in resembled:
            self.ran[frequent.key] += 1
            self.failed[frequent.key] += any(has_symptom(seen, frequent.match) for seen in failures)
