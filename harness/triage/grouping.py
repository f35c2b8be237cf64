"""Group observations into findings. It is a pure function, and the order of the observations does not matter."""

import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from harness.triage.causes import Causes, Wanted, fails_as_listed
from harness.triage.evidence import Group, Member, group_of
from harness.triage.questions import (
    Question,
    branches,
    explanation,
    keeps_its_id,
    next_question,
    tests_of_likeness,
)
from harness.triage.trails import Observations, Trail
from reports.escaping import one_line
from reports.finding import Description, Finding
from reports.known import Known
from reports.observation import Observation
from reports.reading import framework_of
from reports.run import OwnCaseOutcome
from reports.sameness import Form, cause_of, form_of, is_main, match_of, plainness

# These say something about a framework only if the case makes them happen again.
_MACHINE_TROUBLE = ("killed by SIGKILL", "MemoryError", "OSError")
_TOO_OFTEN = 3


@dataclass
class Grouping:
    causes: dict[bool, Causes]  # by whether they are the old build's, which only a comparison has
    groups: list[Group] = field(default_factory=list)
    unanswered: dict[str, str] = field(default_factory=dict)  # each mismatch with a question, and its finding's id
    taken_up: list[str] = field(default_factory=list)
    known_issues: dict[str, dict[str, OwnCaseOutcome]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def question(self, first: Observation, remembered: Mapping[str, Finding]) -> Question | Wanted | None:
        causes = self.causes[first.old]
        if len(self.causes) > 1:
            if not (answer := causes.observations.compared(first)):
                return Question("compare", first)
            if not answer.differs:
                return None
        return next_question(causes.observations.trail(first), causes, remembered)


def id_ending(essence: object) -> str:
    return hashlib.sha256(ascii(essence).encode()).hexdigest()[:8]


def _id(target: str, seen: Description, essence: object) -> str:
    if seen.kind == "exception":
        label = re.sub(r"\W|error$", "", seen.signature.error.partition(":")[0].lower())[:24]
    else:
        steps = list(filter(is_main, seen.signature.steps)) or seen.signature.steps
        label = "-".join(sorted({step[0] for step in steps})[:2])
    return f"{framework_of(target)}-{label.encode('ascii', 'ignore').decode() or 'error'}-{id_ending(essence)}"


def cause_id(form: Form) -> str:
    """The same for the same reduced cause, whatever the seed, the data and the machine."""
    match = match_of(form.seen)
    essence = match.kinds, match.steps, match.traits, match.error, sorted(form.cured_by), form.first_mode
    return _id(form.target, form.seen, essence)


def case_id(observation: Observation) -> str:
    """A mismatch that nothing has explained stands alone."""
    assert observation.seen
    return _id(observation.target, observation.seen, (observation.case, observation.target, observation.seen.symptom))


def _add_found_causes(trails: Sequence[Trail], causes: Causes, remembered: Mapping[str, Finding]) -> None:
    """Earlier nights' findings, then tonight's reduced cases that nothing before them explains, the plainest first."""
    listed = {known.issue.id for known in causes.known}
    for finding in sorted(remembered.values(), key=lambda each: (plainness(form_of(each)), each.id)):
        if finding.reduced and finding.settled and not (finding.known and finding.known.id in listed):
            causes.add(cause_of(finding.id, form_of(finding)))
    reduced = []
    for trail in trails:
        stored = keeps_its_id(trail.first, remembered)
        for place, branch in enumerate(branches(trail, causes)):
            name = trail.first.label if stored and not place else ""
            if branch[0].complete and not (name and trail.first.how == "own-case"):
                reduced.append((name, causes.observations.form(branch[0]), branch))
    for name, form, branch in sorted(reduced, key=lambda each: (not each[0], plainness(each[1]), each[2][0].id)):
        if not explanation(branch, causes) and not any(tests_of_likeness(branch, causes, known_only=True)):
            causes.add(cause_of(name or cause_id(form), form))


def _is_machine_trouble(trail: Trail) -> bool:
    seen = trail.first.seen
    never_again = trail.isolated is not None and not trail.isolated.seen
    return bool(seen and never_again and (seen.kind == "hang" or seen.message.startswith(_MACHINE_TROUBLE)))


def _tell_of_machine_trouble(trails: Sequence[Trail], grouping: Grouping) -> None:
    """Once is the machine. Again and again, it is that or a flaky bug, and either way the run is not clean."""
    messages = defaultdict(list)
    for first, isolated, _ in trails:
        if first.seen and isolated and isolated.tried:  # the others were only slow
            messages[first.target].append(one_line(first.seen.message, 200))
    for target, said in sorted(messages.items()):
        if len(said) < _TOO_OFTEN:
            grouping.notes += [f"{target} failed once, and not again: {message}" for message in sorted(said)]
        else:
            grouping.problems.append(
                f"{target} failed {len(said)} times, never twice on one case, which is a flaky bug or a machine "
                f"in trouble: {min(said)}"
            )


def _members(
    trail: Trail, causes: Causes, remembered: Mapping[str, Finding], asking: bool
) -> Iterator[tuple[str, Member]]:
    """Each bug of a trail, with the id of the finding that it belongs to."""
    for place, branch in enumerate(branches(trail, causes)):
        found = explanation(branch, causes)
        lookalikes = list(causes.possible(branch[0], once_reduced=True))
        # A question that is still open may yet show another bug, so nothing is dismissed before it is answered.
        dismissed = found is not None and (found.known or found.cause.id in remembered)
        filed = None if asking and dismissed else found
        if not place and keeps_its_id(trail.first, remembered):
            may_be_known = asking and any(each.known for each in (*lookalikes, *filter(None, [found])))
            known = filed.known if filed else None
            yield trail.first.label, Member(trail, branch, known, settled=not may_be_known, stored=True)
        elif filed:
            yield filed.cause.id, Member(trail, branch, filed.known, cause=filed.cause)
        else:
            yield (
                case_id(branch[0] if place else trail.first),
                Member(trail, branch, settled=not (found or lookalikes or trail.may_be_slow)),
            )


def _own_case_outcomes(observations: Observations, known: Sequence[Known]) -> dict[str, dict[str, OwnCaseOutcome]]:
    outcomes: defaultdict[str, dict[str, OwnCaseOutcome]] = defaultdict(dict)
    targets = sorted({each.target for each in observations.made("known-issue")})
    for entry, target in itertools.product(known, targets):
        own = observations.own_case(entry, target)
        if not own or not entry.issue.names(target):
            continue
        if own.seen:
            outcome: OwnCaseOutcome = "fails" if fails_as_listed(entry, own.seen) else "fails differently"
        else:
            outcome = "mended" if own.outcome == "agrees" else "unsupported"
        outcomes[entry.issue.id].setdefault(target, outcome)
    return dict(outcomes)


def passing_replays(observations: Observations) -> defaultdict[str, list[Observation]]:
    passes = defaultdict(list)
    for replay in observations.stored():
        if replay.outcome == "agrees" and not replay.old:
            passes[replay.label].append(replay)
    return passes


def taken_up(observations: Observations, remembered: Mapping[str, Finding]) -> list[str]:
    replayed = {replay.label for replay in observations.stored()}
    return sorted(name for name, finding in remembered.items() if name in replayed and not finding.settled)


def group_mismatches(
    mismatches: Sequence[Observation],
    observations: Observations,
    known: Sequence[Known],
    remembered: Mapping[str, Finding],
    versions: Mapping[str, str],
    old: bool = False,
) -> Grouping:
    causes, trails = Causes(observations, known, versions, old), list(map(observations.trail, mismatches))
    _add_found_causes(trails, causes, remembered)
    grouping = Grouping({old: causes}, taken_up=taken_up(observations, remembered))
    members: defaultdict[str, list[Member]] = defaultdict(list)
    _tell_of_machine_trouble(list(filter(_is_machine_trouble, trails)), grouping)
    for trail in itertools.filterfalse(_is_machine_trouble, trails):
        asking = next_question(trail, causes, remembered) is not None
        for name, member in _members(trail, causes, remembered, asking):
            members[name].append(member)
            if asking:
                grouping.unanswered.setdefault(trail.first.id, name)
    passes = passing_replays(observations)
    earlier = {name: finding for name, finding in remembered.items() if name not in grouping.taken_up}
    for name in sorted({*members, *earlier}):
        grouping.groups.append(group_of(name, members[name], earlier.get(name), passes[name], observations, versions))
    grouping.notes += [f"the unsettled finding {name} did not fail again" for name in grouping.taken_up if passes[name]]
    return grouping


def group(
    observations: Observations, known: Sequence[Known], remembered: Mapping[str, Finding], versions: Mapping[str, str]
) -> Grouping:
    """`versions` has the release of each selected target that runs. `remembered` are the history's findings."""
    grouping = group_mismatches(observations.mismatches(), observations, known, remembered, versions)
    grouping.known_issues = _own_case_outcomes(observations, known)
    return grouping
