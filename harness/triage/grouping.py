"""Group observations into findings. It is a pure function, and the order of the observations does not matter."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from harness.triage.causes import Causes, Measure, fails_as_listed
from harness.triage.evidence import Filed, Group, group_of
from harness.triage.ids import case_id, cause_id
from harness.triage.questions import Question, keeps_its_id, next_question, tests_of_sameness
from harness.triage.sameness import as_failing, cause_of, demands
from harness.triage.trails import Observations, Trail
from reports.escaping import one_line
from reports.finding import Finding
from reports.known import Known
from reports.observation import Observation
from reports.run import OwnCaseOutcome

# These say something about a framework only if the case makes them happen again.
_MACHINE_TROUBLE = ("killed by SIGKILL", "MemoryError", "OSError")
_TOO_OFTEN = 3
_WORST_FIRST = ("fails", "fails differently", None, "mended", "unsupported")  # None: it was not run


@dataclass
class Grouping:
    causes: dict[bool, Causes]  # by whether they are the old build's, which only a comparison has
    groups: list[Group] = field(default_factory=list)
    unanswered: dict[str, str] = field(default_factory=dict)  # each mismatch with a question, and its finding's id
    lookalikes: set[str] = field(default_factory=set)  # those of them that resemble an earlier bug
    taken_up: list[str] = field(default_factory=list)
    known_issues: dict[str, dict[str, OwnCaseOutcome]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def question(self, first: Observation, remembered: Mapping[str, Finding]) -> Question | Measure | None:
        causes = self.causes[first.old]
        if len(self.causes) > 1:
            if not (answer := causes.observations.compared(first)):
                return Question("compare", first)
            if not answer.differs:
                return None
        return next_question(causes.observations.trail(first), causes, remembered)


def _add_found_causes(trails: Sequence[Trail], causes: Causes, remembered: Mapping[str, Finding]) -> None:
    """Earlier nights' findings, then tonight's reduced cases that nothing explains, the least demanding first."""
    listed = {known.issue.id for known in causes.known}
    for finding in sorted(remembered.values(), key=lambda each: (demands(as_failing(each)), each.id)):
        if finding.reduced and finding.settled and not (finding.known and finding.known.id in listed):
            causes.add(cause_of(finding.id, as_failing(finding)))
    reduced = []
    for trail in trails:
        stored = keeps_its_id(trail.first, remembered)
        for place, cases in enumerate(causes.observations.bugs_of(trail)):
            name = trail.first.name if stored and not place else ""
            if cases[0].complete and not (name and trail.first.how == "own-case"):
                reduced.append((name, causes.observations.failing(cases[0]), cases))
    for name, failing, cases in sorted(reduced, key=lambda each: (not each[0], demands(each[1]), each[2][0].id)):
        if not causes.explaining(cases) and not any(tests_of_sameness(cases, causes, known_only=True)):
            causes.add(cause_of(name or cause_id(failing), failing))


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


def _filed(
    trail: Trail, causes: Causes, remembered: Mapping[str, Finding], asking: bool
) -> Iterator[tuple[str, Filed]]:
    """Each bug of a trail, with the id of the finding that it belongs to."""
    for place, cases in enumerate(causes.observations.bugs_of(trail)):
        found = causes.explaining(cases)
        lookalikes = list(causes.possible(cases[0], once_reduced=True))
        # A question that is still open may yet show another bug, so nothing is dismissed before it is answered.
        dismissed = found is not None and (found.known or found.cause.id in remembered)
        under = None if asking and dismissed else found
        if not place and keeps_its_id(trail.first, remembered):
            may_be_known = asking and any(each.known for each in (*lookalikes, *filter(None, [found])))
            known = under.known if under else None
            yield trail.first.name, Filed(trail, cases, known, settled=not may_be_known, stored=True)
        elif under:
            yield under.cause.id, Filed(trail, cases, under.known, cause=under.cause)
        else:
            yield (
                case_id(cases[0] if place else trail.first),
                Filed(trail, cases, settled=not (found or lookalikes or trail.may_be_slow)),
            )


def _outcome(known: Known, run: Observation) -> OwnCaseOutcome:
    if run.seen:
        return "fails" if fails_as_listed(known, run.seen) else "fails differently"
    return "mended" if run.outcome == "agrees" else "unsupported"


def _outcomes_of_known_cases(
    observations: Observations, known: Sequence[Known]
) -> dict[str, dict[str, OwnCaseOutcome]]:
    """An entry with several cases is mended only where all of them were run, and none still fails."""
    outcomes: defaultdict[str, dict[str, OwnCaseOutcome]] = defaultdict(dict)
    for target in sorted({each.target for each in observations.made("known-issue")}):
        by_entry: defaultdict[str, list[OwnCaseOutcome | None]] = defaultdict(list)
        for each in (each for each in known if each.case and each.issue.names(target)):
            run = observations.run_of(each, target)
            by_entry[each.issue.id].append(_outcome(each, run) if run else None)
        for name, of_its_cases in by_entry.items():
            if worst := min(of_its_cases, key=_WORST_FIRST.index):
                outcomes[name][target] = worst
    return dict(outcomes)


def passing_replays(observations: Observations) -> defaultdict[str, list[Observation]]:
    passes = defaultdict(list)
    for replay in observations.stored():
        if replay.outcome == "agrees" and not replay.old:
            passes[replay.name].append(replay)
    return passes


def taken_up(observations: Observations, remembered: Mapping[str, Finding]) -> list[str]:
    replayed = {replay.name for replay in observations.stored()}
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
    filed_under: defaultdict[str, list[Filed]] = defaultdict(list)
    _tell_of_machine_trouble(list(filter(_is_machine_trouble, trails)), grouping)
    for trail in itertools.filterfalse(_is_machine_trouble, trails):
        asking = next_question(trail, causes, remembered) is not None
        for name, filed in _filed(trail, causes, remembered, asking):
            filed_under[name].append(filed)
            if asking:
                grouping.unanswered.setdefault(trail.first.id, name)
            if asking and not filed.settled:
                grouping.lookalikes.add(trail.first.id)
    passes = passing_replays(observations)
    earlier = {name: finding for name, finding in remembered.items() if name not in grouping.taken_up}
    for name in sorted({*filed_under, *earlier}):
        grouping.groups.append(
            group_of(name, filed_under[name], earlier.get(name), passes[name], observations, versions)
        )
    grouping.notes += [f"the unsettled finding {name} did not fail again" for name in grouping.taken_up if passes[name]]
    return grouping


def group(
    observations: Observations, known: Sequence[Known], remembered: Mapping[str, Finding], versions: Mapping[str, str]
) -> Grouping:
    """`versions` has the release of each selected target that runs. `remembered` are the history's findings."""
    grouping = group_mismatches(observations.mismatches(), observations, known, remembered, versions)
    grouping.known_issues = _outcomes_of_known_cases(observations, known)
    return grouping
