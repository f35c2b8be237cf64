"""Group the observations of a comparison: what regressed, what was fixed, and what both builds get wrong."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from harness.triage.evidence import Filed, Group, group_of
from harness.triage.grouping import Grouping, group_mismatches, passing_replays, taken_up
from harness.triage.ids import case_id, flaky_id, unchanged_id
from harness.triage.questions import keeps_its_id
from harness.triage.sameness import resembles
from harness.triage.trails import Observations, Trail
from reports.escaping import one_line
from reports.finding import Change, Evidence, Finding
from reports.known import Known
from reports.observation import Observation

# The chance that two equally flaky builds give a tally so uneven: below the first it is a change, and below the
# second it is too likely one for the run to be green.
_CONVINCING, _SUSPICIOUS = 0.001, 0.02


def _heading(first: Observation, known: Sequence[Known]) -> str:
    """What both builds get wrong is not triaged. It is shown under the known issue that it resembles, or by symptom."""
    assert first.seen
    if first.how == "listed-case":
        return first.name
    applying = (each.issue for each in known if each.issue.names(first.target))
    resembled = (issue.id for issue in applying if any(resembles(first.seen, match) for match in issue.match))
    return unchanged_id(first.target, next(resembled, first.seen.symptom))


def _changed(grouping: Grouping, change: Change, taken: set[str]) -> Iterator[Group]:
    for group in grouping.groups:
        finding = group.finding
        # One that regressed on one target and was fixed on another is a regression.
        if not group.filed or finding.id in taken:
            continue
        if all(one.trail.may_be_slow for one in group.filed) and not finding.settled:
            if change == "regressed":
                taken.add(finding.id)
                yield group
            continue
        finding.change = change
        if change == "fixed":  # it failed on the old build, and evidence is always of the new one
            failed = [name for name, seen in finding.by_target.items() if seen.reproduced] or finding.targets[:1]
            finding.by_target = {name: Evidence(tried=int(name in failed)) for name in finding.by_target}
        taken.add(finding.id)
        yield group


def _rare_changes(
    observations: Observations, versions: Mapping[str, str], lasting: Collection[str], grouping: Grouping
) -> None:
    """No one case can show a failure that comes once in a hundred calls. Those of one symptom can, together."""
    tried: defaultdict[tuple[str, str], list[tuple[Observation, Observation]]] = defaultdict(list)
    for first in observations.mismatches():
        if first.seen and (answer := observations.compared(first)) and not answer.differs:
            tried[first.target, first.seen.symptom].append((first, answer))
    for (target, symptom), pairs in sorted(tried.items()):
        name = flaky_id(target, symptom)
        if any(group.finding.id == name for group in grouping.groups):
            continue
        rare = [(first, answer) for first, answer in pairs if answer.differs is None]
        new, old = (
            sum(answer.lone_failures[first.old != on_old] for first, answer in pairs) for on_old in (False, True)
        )
        chance = sum(math.comb(new + old, count) for count in range(old + 1)) / 2 ** (new + old)
        on_new = [pair for pair in rare if not pair[0].old]
        if not on_new or chance > _SUSPICIOUS:
            for first, _ in rare[:1]:
                message = one_line(first.seen.message, 200) if first.seen else ""
                grouping.notes.append(
                    f"{target} failed too seldom to compare the builds: in further tries {new} times on the new one "
                    f"alone, and {old} on the old: {message}"
                )
            continue
        # The one that fails most often is the likeliest to fail for whoever reads it.
        shown, answer = min(on_new, key=lambda pair: (-pair[1].lone_failures[0] / max(1, pair[1].tried), pair[0].id))
        settled = chance <= _CONVINCING or name in lasting
        filed = [Filed(Trail(shown), [shown], settled=settled)]
        group = group_of(name, filed, None, (), observations, versions)
        group.finding.hits, group.finding.change = len(on_new), "regressed" if settled else None
        group.finding.by_target[target] = Evidence(reproduced=1 + answer.lone_failures[0], tried=1 + answer.tried)
        grouping.groups.append(group)


def group_comparison(
    observations: Observations, known: Sequence[Known], remembered: Mapping[str, Finding], versions: Mapping[str, str]
) -> Grouping:
    answers = {first.id: observations.compared(first) for first in observations.mismatches()}
    lasting = {name for name, finding in remembered.items() if finding.change == "regressed"}
    differing = [
        first
        for first in observations.mismatches()
        if (answer := answers[first.id])
        # An earlier night has shown that it is the new build's alone, however seldom it fails tonight.
        and (answer.differs or (answer.differs is None and not first.old and first.name in lasting))
    ]
    regressed, fixed = (
        group_mismatches(
            [first for first in differing if first.old == old], observations, known, remembered, versions, old
        )
        for old in (False, True)
    )
    taken: set[str] = set()
    grouping = Grouping(
        regressed.causes | fixed.causes,
        [*_changed(regressed, "regressed", taken), *_changed(fixed, "fixed", taken)],
        regressed.unanswered | fixed.unanswered,
        taken_up=taken_up(observations, remembered),
        notes=regressed.notes,
        problems=regressed.problems,
    )
    _rare_changes(observations, versions, lasting, grouping)
    taken.update(group.finding.id for group in grouping.groups)
    filed: defaultdict[str, list[Filed]] = defaultdict(list)
    for first in observations.mismatches():
        answer, alone = answers[first.id], (Trail(first), [first])
        if answer is None:
            grouping.unanswered[first.id] = case_id(first)
            if not first.old:
                filed[case_id(first)].append(Filed(*alone, settled=False))
        elif answer.differs is None:
            continue
        elif not answer.differs and keeps_its_id(first, remembered):
            filed[first.name] += [] if first.old else [Filed(*alone, stored=True)]
        elif not answer.differs:
            filed[_heading(first, known)].append(Filed(*alone))
    passes = passing_replays(observations)
    earlier = {name: finding for name, finding in remembered.items() if name not in grouping.taken_up}
    for name in sorted({*earlier, *(name for name in filed if filed[name])} - taken):
        group = group_of(name, filed[name], earlier.get(name), passes[name], observations, versions)
        group.finding.change = "unchanged" if group.finding.settled else None
        grouping.groups.append(group)
    return grouping
