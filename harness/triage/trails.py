"""Observations, arranged by what they point to. Nothing here depends on the order in which they were added."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

from harness.backends.targets import mode_of, parse_target
from harness.triage.sameness import Failing
from oracles.case import Settings
from reports.known import Known
from reports.observation import How, Observation
from reports.reading import mode_name


@cache
def switch_names(target: str) -> tuple[str, ...]:
    parsed = parse_target(target)
    return tuple(mode_of(parsed).switches(Settings()))


def workarounds(target: str, settings: Settings, names: Collection[str]) -> dict[str, str]:
    parsed = parse_target(target)
    switches = mode_of(parsed).switches(settings)
    return {name: switches[name].workaround for name in sorted(names) if name in switches}


def _cures(switched: Observation, original: Observation) -> bool:
    """An error that goes away may leave a wrong result, which is another bug that it had been hiding."""
    if original.seen and original.seen.kind == "exception" and switched.seen:
        return not switched.seen.signature.error
    return switched.outcome == "agrees"


class Trail(NamedTuple):
    """A mismatch, and the cases that experiments have made of it."""

    first: Observation
    isolated: Observation | None = None
    # Usually one. A second is of what still failed with the first one's cure, which is another bug.
    reductions: tuple[Observation, ...] = ()

    @property
    def may_be_slow(self) -> bool:
        """It was late, and has not yet been given the whole timeout."""
        return self.first.seen is not None and self.first.seen.kind == "hang" and not self.isolated


class Observations:
    def __init__(self, observations: Iterable[Observation] = ()) -> None:
        self.by_id: dict[str, Observation] = {}
        self._pointing: defaultdict[tuple[str, How], list[Observation]] = defaultdict(list)
        self._listed_runs: dict[tuple[str, str, bool], Observation] = {}
        for observation in observations:
            self.add(observation)

    def add(self, observation: Observation) -> None:
        self.by_id[observation.id] = observation
        self._pointing[observation.of, observation.how].append(observation)
        if observation.how == "known-issue":
            key = observation.case, observation.target, observation.old
            # If it ran twice, a failure outweighs a pass.
            self._listed_runs[key] = min(
                observation, self._listed_runs.get(key, observation), key=lambda each: (not each.failed, each.id)
            )

    def made(self, how: How, of: Observation | None = None) -> list[Observation]:
        return sorted(
            self._pointing.get((of.id if of else "", how), ()), key=lambda each: (each.name, each.switch, each.id)
        )

    def run_of(self, known: Known, target: str, old: bool = False) -> Observation | None:
        """Of a known issue's case. It is found by the case, since a user's entry may have the id of a shipped one."""
        return self._listed_runs.get((known.case.digest, target, old)) if known.case else None

    def stored(self) -> list[Observation]:
        """The replays of the user's and the history's cases."""
        return [*self.made("history"), *self.made("own-case")]

    def mismatches(self) -> list[Observation]:
        met = (*self.stored(), *self.made("listed-case"), *self.made("explored"), *self.made("by-product"))
        return [first for first in met if first.seen]

    def compared(self, first: Observation) -> Observation | None:
        return next(iter(self.made("compared", first)), None)

    def trail(self, first: Observation) -> Trail:
        isolated = next(iter(self.made("isolated", first)), None)
        made = self.made("reduced", isolated) if isolated else []
        # A reduction that ran out of time, or stopped early, may have been taken up again.
        made.sort(key=lambda each: (each.switch, each.complete, -each.seen.operations if each.seen else 0, each.at))
        return Trail(first, isolated, tuple({each.switch: each for each in made}.values()))

    def switched(self, observation: Observation) -> dict[str, bool]:
        """Whether each switch that was tried cured it."""
        runs = self.made("switched", observation)
        uncured = {run.switch for run in runs if not _cures(run, observation)}
        return {run.switch: run.switch not in uncured for run in runs}

    def not_cures(self, observation: Observation) -> list[str]:
        """With these it failed as before. A switch that brings a failure of its own says nothing either way."""
        assert observation.seen
        runs = self.made("switched", observation)
        alike = (run.switch for run in runs if run.seen and run.seen.symptom == observation.seen.symptom)
        return list(dict.fromkeys(alike))

    def tries_to_fail(self, observation: Observation) -> int:
        """Above 1 if the mismatch that it comes from is flaky."""
        while observation.of and observation.how != "isolated":
            observation = self.by_id[observation.of]
        return observation.tried

    def untried(self, observation: Observation) -> list[str]:
        tried = self.switched(observation)
        return [name for name in switch_names(observation.target) if name not in tried]

    def failing(self, observation: Observation) -> Failing:
        assert observation.seen
        reduction = self.by_id[observation.of] if observation.how == "rechecked" else observation
        first_mode = mode_name(reduction.target) if reduction.complete or reduction.stopped_at else ""
        cured_by = frozenset(name for name, cured in self.switched(observation).items() if cured)
        finding = observation.name if observation.how in ("own-case", "history") else ""
        seen, target, case = observation.seen, observation.target, observation.case
        return Failing(seen, target, first_mode, cured_by, case, finding, reduction.stopped_at)

    def bugs_of(self, trail: Trail) -> list[list[Observation]]:
        """The failing cases of a trail, in a list for each bug that it holds. Each list starts with the smallest."""
        met = [each for each in (trail.isolated, trail.first) if each and each.seen]
        reduced = [self.with_recheck(reduction) for reduction in trail.reductions]
        return [(reduced[0] if reduced else []) + met, *filter(None, reduced[1:])]

    def with_recheck(self, reduction: Observation) -> list[Observation]:
        """A reduced case on each target where it failed, the simplest first."""
        return [each for each in (reduction, *self.made("rechecked", reduction)) if each.seen]
