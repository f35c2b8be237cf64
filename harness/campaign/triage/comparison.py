"""Group the observations of a comparison: what regressed, what was fixed, and what both builds get wrong."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from harness.campaign.triage.evidence import Group, Member, group_of
from harness.campaign.triage.grouping import Grouping, case_id, group_mismatches, passing_replays, taken_up
from harness.campaign.triage.questions import keeps_its_id
from harness.campaign.triage.trails import Observations, Trail
from reports.finding import Change, Evidence, Finding
from reports.known import Known
from reports.observation import Observation
from reports.reading import framework_of


def _heap(first: Observation, known: Sequence[Known]) -> str:
    """An unchanged mismatch gets no more experiments, so it is shown with those that merely look like it."""
    assert first.seen
    if first.how == "listed-case":
        return first.label
    framework = framework_of(first.target)
    lookalikes = (
        k.issue.id for k in known if k.issue.names(first.target) and any(m.resembles(first.seen) for m in k.issue.match)
    )
    likeness = next(lookalikes, first.seen.symptom)
    return f"{framework}-unchanged-{hashlib.sha256(ascii(likeness).encode()).hexdigest()[:8]}"


def _changed(grouping: Grouping, change: Change, taken: set[str]) -> Iterator[Group]:
    for group in grouping.groups:
        finding = group.finding
        # One that regressed on one target and was fixed on another is a regression.
        if not group.members or finding.id in taken:
            continue
        finding.change = change
        if change == "fixed":  # it failed on the old build, and evidence is always of the new one
            failed = [name for name, seen in finding.by_target.items() if seen.reproduced] or finding.targets[:1]
            finding.by_target = {name: Evidence(tried=int(name in failed)) for name in finding.by_target}
        taken.add(finding.id)
        yield group


def group_comparison(
    observations: Observations, known: Sequence[Known], remembered: Mapping[str, Finding], versions: Mapping[str, str]
) -> Grouping:
    answers = {first.id: observations.compared(first) for first in observations.mismatches()}
    differing = [first for first in observations.mismatches() if (answer := answers[first.id]) and answer.differs]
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
        taken_up(observations, remembered),
    )
    members: defaultdict[str, list[Member]] = defaultdict(list)
    for first in observations.mismatches():
        answer, alone = answers[first.id], (Trail(first), [first])
        if answer is None:
            grouping.unanswered[first.id] = case_id(first)
            if not first.old:
                members[case_id(first)].append(Member(*alone, settled=False))
        elif answer.differs is None and first.seen:
            message = first.seen.message[:200]
            grouping.notes.append(f"{first.target} failed on one build, but too seldom to compare them: {message}")
        elif not answer.differs and keeps_its_id(first, remembered):
            members[first.label] += [] if first.old else [Member(*alone, stored=True)]
        elif not answer.differs:
            members[_heap(first, known)].append(Member(*alone))
    passes = passing_replays(observations)
    earlier = {name: finding for name, finding in remembered.items() if name not in grouping.taken_up}
    for name in sorted({*earlier, *(name for name in members if members[name])} - taken):
        group = group_of(name, members[name], earlier.get(name), passes[name], observations, versions)
        group.finding.change = "unchanged" if group.finding.settled else None
        grouping.groups.append(group)
    return grouping
