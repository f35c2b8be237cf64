"""The rules of triage: which experiment a mismatch needs next."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from harness.triage.causes import Causes, Measure
from harness.triage.sameness import fails_as_before
from harness.triage.trails import Trail
from reports.finding import Finding
from reports.observation import Observation


class Question(NamedTuple):
    experiment: Literal["compare", "isolate", "switch", "reduce", "resume"]
    subject: Observation
    switches: tuple[str, ...] = ()


def tests_of_sameness(
    cases: Sequence[Observation], causes: Causes, known_only: bool = False
) -> Iterator[Question | Measure]:
    """The experiments that could still file one bug's cases under a cause that comes before the one that they have."""
    observations, present = causes.observations, causes.explaining(cases)
    if present and present.known:
        return
    for observation in cases:
        tried = observations.switched(observation)
        for cause, known, unmeasured in causes.possible(observation):
            if (present or known_only) and not known:
                break
            # A switch says something only of a case that has failed by itself without it.
            if not observation.of and not cause.is_own(observations.failing(observation)):
                continue
            if unmeasured:
                yield unmeasured
            elif untried := sorted(cause.cures - tried.keys()):
                yield Question("switch", observation, tuple(untried[:1]))


def _second_bug(trail: Trail, causes: Causes) -> Question | None:
    """What cures the reduced case must cure the original too. If not, the original holds another bug."""
    observations, isolated, (reduced, *others) = causes.observations, trail.isolated, trail.reductions
    assert isolated
    if others or not reduced.seen or reduced.target != isolated.target or reduced.case == isolated.case:
        return None
    cures, tried = sorted(observations.failing(reduced).cured_by), observations.switched(isolated)
    if not cures or any(tried.get(name) for name in cures):
        return None
    if untried := tuple(name for name in cures if name not in tried):
        return Question("switch", isolated, untried[:1])
    # A switch that brings a failure of its own says nothing.
    in_vain = tuple(name for name in cures if name in observations.not_cures(isolated))
    return Question("reduce", isolated, in_vain[:1]) if in_vain else None


def keeps_its_id(first: Observation, remembered: Mapping[str, Finding]) -> bool:
    """A stored case that fails as it did before is its own finding, with no experiment."""
    earlier = remembered.get(first.name)
    if first.how == "history" and earlier and not earlier.settled:
        return False
    if earlier and first.seen and first.target in earlier.by_target:
        return fails_as_before(earlier, first.target, first.seen)
    return first.how in ("own-case", "history")


def _needs_triage_although_stored(first: Observation, causes: Causes, earlier: Finding | None) -> bool:
    if earlier and (earlier.known or (first.how == "history" and not earlier.reduced and not earlier.is_users_case)):
        return True
    resembles_known = any(each.known for each in causes.possible(first, once_reduced=True))
    return resembles_known or causes.may_reword_a_known_error(first)


def next_question(trail: Trail, causes: Causes, remembered: Mapping[str, Finding]) -> Question | Measure | None:
    first, isolated, reductions = trail
    observations, is_stored = causes.observations, keeps_its_id(first, remembered)
    if is_stored and not _needs_triage_although_stored(first, causes, remembered.get(first.name)):
        return next(tests_of_sameness([first], causes), None)
    bugs = observations.bugs_of(trail)
    for cases in bugs:
        if test := next(tests_of_sameness(cases, causes), None):
            return test
    explained = causes.explaining(bugs[0])
    if not reductions:
        if explained and (explained.known or not is_stored):
            return None
        if not isolated:
            return Question("isolate", first)
        return Question("reduce", isolated) if isolated.seen else None
    assert isolated
    unfinished = not explained and not reductions[0].complete and len(observations.made("reduced", isolated)) == 1
    # It was not the bug that it stopped at, or it ran out of time while it might still be an earlier one.
    if unfinished and (reductions[0].stopped_at or any(causes.possible(bugs[0][0], once_reduced=True))):
        return Question("resume", isolated)
    for cases in bugs:
        found, smallest = causes.explaining(cases), cases[0]
        is_new_cause = not found or (not found.known and found.cause.case == smallest.case)
        hangs = smallest.seen and smallest.seen.kind == "hang"
        if is_new_cause and not hangs and (untried := observations.untried(smallest)):
            return Question("switch", smallest, tuple(untried))  # its cures are part of what it is known by
    return _second_bug(trail, causes)
