"""What is still to be asked about a mismatch, and under which causes its answers file it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from harness.triage.causes import Candidate, Causes, Wanted
from harness.triage.trails import Trail
from reports.finding import Finding
from reports.observation import Observation


class Question(NamedTuple):
    experiment: Literal["compare", "isolate", "switch", "reduce", "resume"]
    subject: Observation
    switches: tuple[str, ...] = ()


def branches(trail: Trail, causes: Causes) -> list[list[Observation]]:
    """The failing cases of a trail, a list for each bug in it, the most telling first."""
    observations = causes.observations
    met = [each for each in (trail.isolated, trail.first) if each and each.seen]
    reduced = [observations.with_recheck(reduction) for reduction in trail.reductions]
    return [(reduced[0] if reduced else []) + met, *filter(None, reduced[1:])]


def explanation(branch: Sequence[Observation], causes: Causes) -> Candidate | None:
    return causes.explaining([causes.observations.form(each) for each in branch])


def tests_of_likeness(
    branch: Sequence[Observation], causes: Causes, known_only: bool = False
) -> Iterator[Question | Wanted]:
    """The experiments that could still file it under a cause that comes before the one that it has."""
    observations, present = causes.observations, explanation(branch, causes)
    if present and present.known:
        return
    for observation in branch:
        tried = observations.switched(observation)
        for cause, known, wanted in causes.possible(observation):
            if (present or known_only) and not known:
                break
            # A switch says something only of a case that has failed by itself without it.
            if not observation.of and not cause.is_own(observations.form(observation)):
                continue
            if wanted:
                yield wanted
            elif untried := sorted(cause.cures - tried.keys()):
                yield Question("switch", observation, tuple(untried[:1]))


def _slide_check(trail: Trail, causes: Causes) -> Question | None:
    """What cures the reduced case must cure the original too. If not, the original holds another bug."""
    observations, isolated, (reduced, *others) = causes.observations, trail.isolated, trail.reductions
    assert isolated
    if others or not reduced.seen or reduced.target != isolated.target or reduced.case == isolated.case:
        return None
    cures, tried = sorted(observations.form(reduced).cured_by), observations.switched(isolated)
    if not cures or any(tried.get(name) for name in cures):
        return None
    untried = tuple(name for name in cures if name not in tried)
    return Question("switch", isolated, untried[:1]) if untried else Question("reduce", isolated, (cures[0],))


def keeps_its_id(first: Observation, remembered: Mapping[str, Finding]) -> bool:
    """A stored case that fails as it did before is its own finding, with no experiment."""
    earlier = remembered.get(first.label)
    if first.how == "history" and earlier and not earlier.settled:
        return False
    if earlier and first.seen and first.target in earlier.by_target:
        return earlier.fails_as_before(first.target, first.seen)
    return first.how in ("own-case", "history")


def next_question(trail: Trail, causes: Causes, remembered: Mapping[str, Finding]) -> Question | Wanted | None:
    first, isolated, reductions = trail
    observations, each_bug = causes.observations, branches(trail, causes)
    if keeps_its_id(first, remembered):
        earlier = remembered.get(first.label)
        may_be_known = any(each.known for each in causes.possible(first, once_reduced=True))
        may_be_known = may_be_known or causes.may_reword_a_known_error(first)
        unreduced = first.how == "history" and earlier and not earlier.reduced and "-case-" not in earlier.id
        if not (may_be_known or unreduced or (earlier and earlier.known)):
            return next(tests_of_likeness([first], causes), None)
    for branch in each_bug:
        if test := next(tests_of_likeness(branch, causes), None):
            return test
    explained = explanation(each_bug[0], causes)
    if not reductions:
        if explained and (explained.known or not keeps_its_id(first, remembered)):
            return None
        if not isolated:
            return Question("isolate", first)
        return Question("reduce", isolated) if isolated.seen else None
    cut_short = isolated and not reductions[0].complete and len(observations.made("reduced", isolated)) == 1
    if isolated and cut_short and not explained and any(causes.possible(each_bug[0][0], once_reduced=True)):
        return Question("resume", isolated)  # only a complete reduction can settle it
    for branch in each_bug:
        found = explanation(branch, causes)
        # A new cause is named by all its cures.
        is_own = not found or (not found.known and found.cause.case == branch[0].case)
        if is_own and branch[0].seen and branch[0].seen.kind != "hang" and (untried := observations.untried(branch[0])):
            return Question("switch", branch[0], tuple(untried))
    return _slide_check(trail, causes)
