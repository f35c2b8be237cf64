"""What a run learns as it goes: which programs are worth mutating, and where new causes still come from."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from random import Random
from typing import NamedTuple

from harness.backends import backends
from harness.backends.site import Target
from harness.backends.targets import pace_of, parse_target
from harness.campaign.plan import Plan
from harness.experiments.sample import Sample
from harness.explore.counts import Counts
from harness.explore.schedule import Schedule
from harness.explore.sketches import entry_of, parent_of
from harness.explore.turn import Parent, Turn
from harness.explore.ways import Way
from harness.explore.yields import IngredientYields
from harness.triage.evidence import Group
from reports.corpus import FOUND, Corpus, Entry
from reports.run import Run
from strategies.ingredients import Yields, ingredients_among

_PARENTS_A_TURN = 12
_FEWEST_PARENTS = 4
_OWN_TARGET = 4.0  # against an entry of another target
# Meeting a listed bug is no news, but it is a sign of a place that has more.
_KNOWN_WORTH = 0.5
# Weighting gains its strength over this much exploration. Even odds are the quickest to a shallow regression.
_RAMP_SECONDS = 300.0


class _Met(NamedTuple):
    target: Target
    way: Way
    parent: Parent | None


def _related(one: Target, other: Target) -> bool:
    first, second = (backends()[each.framework].witnesses.get(each.mode) for each in (one, other))
    return one.framework == other.framework or (first is not None and first == second)


class Feedback:
    def __init__(self, plan: Plan, run: Run, corpus: Corpus, schedule: Schedule) -> None:
        self.plan, self.run, self.corpus, self.schedule = plan, run, corpus, schedule
        self._rng = Random(f"parents {plan.seed} {plan.shard}")
        # Earlier nights' programs would seldom be what a narrowed run asks for.
        self._unfit = {entry.id for entry in corpus.entries()} if plan.is_narrowed() else set()
        self._uses: Counter[str] = Counter()
        self._met: dict[str, _Met] = {}  # by the id of the mismatch's observation, until it is credited
        self._credited: set[str] = set()  # ids of findings
        self._ingredients: defaultdict[Target, IngredientYields] = defaultdict(IngredientYields)
        self._explored = 0.0  # job seconds

    def _candidates(self, target: Target) -> list[Entry]:
        """A program that has found a cause is at the edge of something, and that may be so in any framework."""
        near = {name for name in self.corpus.by_target if _related(target, parse_target(name))}
        entries = (entry for entry in self.corpus.entries() if entry.target in near or entry.has_found)
        return [entry for entry in entries if entry.id not in self._unfit]

    def can_mutate(self, target: Target) -> bool:
        return len(self._candidates(target)) >= _FEWEST_PARENTS

    def parents(self, target: Target) -> tuple[Parent, ...]:
        """Those with the most signals of their own, that have been used the least."""
        entries = self._candidates(target)
        weights = [
            (1 + self.corpus.worth(each))
            * (_OWN_TARGET if each.target == str(target) else 1)
            / (1 + self._uses[each.id])
            for each in entries
        ]
        chosen = self._rng.choices(entries, weights, k=_PARENTS_A_TURN)
        self._uses.update(entry.id for entry in chosen)
        return tuple(map(parent_of, chosen))

    def yields(self, target: Target) -> Yields:
        if "weighting" not in self.plan.methods():
            return {}
        favours, learnt = pace_of(target).favours, self._ingredients[target].factors()
        strength = min(1.0, self._explored / _RAMP_SECONDS)
        return {name: (favours.get(name, 1) * factor) ** strength for name, factor in learnt.items()}

    def take(self, turn: Turn, counts: Counts, mismatches: Iterable[Sample], seconds: float) -> None:
        for parent, signals in counts.novel:
            self.corpus.add(entry_of(turn.target, parent, signals))
        for sample in mismatches:
            self._met[sample.observation.id] = _Met(turn.target, turn.way, counts.wrong.get(sample.observation.id))
        self._explored += seconds
        for each in self._ingredients.values():
            each.age(seconds)
        self._ingredients[turn.target].spend(seconds, counts.ingredients, counts.spelled)

    def credit(self, groups: Iterable[Group]) -> None:
        """Each cause rewards whatever met it first, once triage has told it from the others."""
        for group in groups:
            finding = group.finding
            if finding.id in self._credited or not any(member.cause for member in group.members):
                continue
            self._credited.add(finding.id)
            first = min((member.trail.first for member in group.members), key=lambda each: each.at)
            if finding.status not in ("new", "known") or not (met := self._met.pop(first.id, None)):
                continue
            self.run.targets[str(met.target)].ways[str(met.way)].causes += 1
            worth = _KNOWN_WORTH if finding.known else 1.0
            self.schedule.reward(met.target, met.way, worth)
            needed = ingredients_among(chain(*finding.signature.steps, finding.signature.traits))
            self._ingredients[met.target].reward(needed)
            if met.parent and self.plan.learns:
                self.corpus.add(entry_of(met.target, met.parent, [FOUND + finding.id]))
