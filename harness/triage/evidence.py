"""One finding, from the mismatches that are filed under it and what is remembered of it."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from harness.backends.targets import mode_of, parse_target, target_names
from harness.triage.sameness import Cause, demands
from harness.triage.titles import full_title
from harness.triage.trails import Observations, Trail, switch_names, workarounds
from oracles.verdict import symptom
from reports.escaping import one_line
from reports.finding import Cell, Evidence, Finding, KnownAs
from reports.known import Known, Measured
from reports.observation import Observation
from reports.reading import framework_of


class Filed(NamedTuple):
    """One bug of one mismatch."""

    trail: Trail
    cases: list[Observation]  # its failing cases, the smallest first
    known: Known | None = None
    cause: Cause | None = None
    settled: bool = True
    stored: bool = False  # it is the finding's own stored case


class Group(NamedTuple):
    finding: Finding
    shown: Observation | None = None  # None: the files that the history has
    original: Observation | None = None
    filed: Sequence[Filed] = ()
    bare: bool = False  # the bare form of its reproducer has been seen to fail


def cell_of(observation: Observation) -> Cell:
    seen = observation.seen
    return Cell(
        outcome=observation.outcome,
        detail=f"{seen.kind}: {one_line(seen.message, 200)}" if seen else observation.detail,
    )


def _showable(one: Filed, selected: Collection[str]) -> Observation:
    """A user's own case stays as they wrote it."""
    first = one.trail.first
    if one.stored and first.how == "own-case":
        return first
    return next((each for each in one.cases if each.target in selected), first)


def _smallest_to_show(one: Filed, observations: Observations, selected: Collection[str]) -> Observation:
    """A known bug is reduced only until it is dismissed. Its entry's case, which has just failed, is smaller."""
    met = _showable(one, selected)
    if not one.known or one.stored or one.cases[0].complete:
        return met
    listed = observations.run_of(one.known, met.target, met.old)
    assert met.seen
    return listed if listed and listed.seen and listed.seen.operations <= met.seen.operations else met


def _best(filed: Sequence[Filed], observations: Observations, selected: Collection[str]) -> Filed:
    def rank(one: Filed) -> tuple[object, ...]:
        smallest, shown = one.cases[0], _smallest_to_show(one, observations, selected)
        is_first = one.cause is not None and not one.known and one.cause.case == smallest.case
        confirmed = any(each.failed for each in observations.made("confirmed", shown))
        own = shown.how == "own-case"
        return (
            not own,
            not is_first,
            not smallest.complete,
            not confirmed,
            demands(observations.failing(smallest)),
            shown.id,
        )

    return min(filed, key=rank)


def _replaces_stored_files(best: Filed, filed: Sequence[Filed], earlier: Finding) -> bool:
    """A remembered case gives way to its reduction, or to one that fails where it no longer does."""
    if best.trail.first.how == "own-case":
        return True
    reduces_it = best.cases[0].complete and not earlier.reduced and not earlier.is_users_case
    return reduces_it or not any(one.stored for one in filed)


def _failing_alike(shown: Observation, observations: Observations) -> Iterator[Observation]:
    assert shown.seen
    for other in observations.made("cross-checked", shown):
        same_framework = framework_of(other.target) == framework_of(shown.target)
        if other.seen and same_framework and symptom(other.seen.kind) == symptom(shown.seen.kind):
            yield other


def blame_of(failing: Observation, observations: Observations) -> str:
    """A switch that turns an error into a wrong result counts as a cure, but clears nobody."""
    cures = {name for name, cured in observations.switched(failing).items() if cured}
    wrong = {run.switch for run in observations.made("switched", failing) if run.seen} & cures
    return mode_of(parse_target(failing.target)).blame(cures - wrong, {*observations.not_cures(failing), *wrong})


def _listed_blame(measured: Measured) -> str:
    """The survey has tried every switch."""
    others = set(switch_names(measured.target)).difference(measured.cures)
    return mode_of(parse_target(measured.target)).blame(measured.cures, others)


def _described(name: str, best: Filed, shown: Observation, observations: Observations) -> Finding:
    assert shown.seen
    smallest, alike = best.cases[0], list(_failing_alike(shown, observations))
    same_case = [each for each in best.cases if each.case == shown.case]
    finding = Finding(id=name, targets=[shown.target], by_target={shown.target: Evidence()}, **shown.seen.model_dump())
    finding.title = full_title(shown.seen, {parse_target(each.target) for each in (shown, *same_case, *alike)})
    finding.origin = "case" if shown.how == "own-case" else "explored"
    if smallest.case == shown.case:
        finding.reduced, finding.first_mode = smallest.complete, observations.failing(smallest).first_mode
    listed = best.known and observations.run_of(best.known, shown.target, shown.old)
    if best.known and listed and listed.seen and listed.case == shown.case:
        finding.reduced = finding.reduced or best.known.measured is not None  # a shipped case has been reduced
    cures = observations.failing(smallest).cured_by | (best.cause.cures if best.cause and best.known else set())
    finding.cures = workarounds(smallest.target, shown.seen.settings, cures)
    finding.not_cures = observations.not_cures(smallest)
    measured = best.known and best.known.measured
    finding.blame = _listed_blame(measured) if measured else blame_of(smallest, observations)
    finding.finer_cures = {each.switch: each.detail for each in observations.made("narrowed", shown)}
    confirmations = observations.made("confirmed", shown)
    finding.confirmed = any(each.failed for each in confirmations)
    finding.reproducer_passes = sum(each.tried - each.failed for each in confirmations)
    cells = sorted(observations.made("cross-checked", shown), key=lambda each: _place(each.target))
    finding.matrix = {each.target: cell_of(each) for each in cells}
    for traced in observations.made("traced", shown):
        finding.first_wrong, finding.reference_suspect = traced.detail, traced.reference_suspect
    return finding


def _place(target: str) -> int:
    names = target_names()
    return names.index(target) if target in names else len(names)


def _count(finding: Finding, run: Observation) -> None:
    evidence = finding.by_target.setdefault(run.target, Evidence())
    evidence.tried += run.tried
    evidence.reproduced += run.failed
    if run.seen and run.how != "confirmed":
        evidence.symptom = run.seen.symptom


def _runs_of_the_shown_case(best: Filed, shown: Observation, observations: Observations) -> Iterator[Observation]:
    isolated = best.trail.isolated
    if isolated and not best.stored and (not isolated.seen or isolated.tried > 1):
        yield isolated.model_copy(update={"target": shown.target, "seen": None})  # it shows how flaky the bug is
    yield from observations.made("confirmed", shown)
    yield from (
        each for each in observations.made("cross-checked", shown) if each.target == shown.target and not each.seen
    )
    others = [each for each in best.cases if each.of and each.case == shown.case]
    others += _failing_alike(shown, observations)
    # Where its entry does not reach, a known bug's case shows in the matrix, and has no status.
    yield from (each for each in others if not best.known or best.known.issue.names(each.target))


def _known_as(finding: Finding, filed: Sequence[Filed], selected: Collection[str]) -> KnownAs | None:
    entries = sorted((one.known for one in filed if one.known), key=lambda known: known.issue.id)
    if not entries:
        return None
    unexplained = {_met_on(one, selected) for one in filed if not one.known}
    named = [target for target in finding.by_target if any(known.issue.names(target) for known in entries)]
    issue = entries[0].issue
    return KnownAs(
        id=issue.id, reason=issue.reason, link=issue.link, targets=[t for t in named if t not in unexplained]
    )


def _met_on(one: Filed, selected: Collection[str]) -> str:
    """A bug that needs no compiler counts where it needs none."""
    return one.trail.first.target if one.stored else _showable(one, selected).target


def group_of(
    name: str,
    filed: Sequence[Filed],
    earlier: Finding | None,
    passes: Sequence[Observation],
    observations: Observations,
    selected: Collection[str],
) -> Group:
    """`passes` are the replays of its stored case that did not fail."""
    best = _best(filed, observations, selected) if filed else None
    shown = original = None
    if best and (not earlier or _replaces_stored_files(best, filed, earlier)):
        shown, original = _smallest_to_show(best, observations, selected), best.trail.first
        finding = _described(name, best, shown, observations)
        for run in _runs_of_the_shown_case(best, shown, observations):
            if run.target in selected:
                _count(finding, run)
        finding.is_users_case = shown.how == "own-case" or bool(earlier and earlier.is_users_case)
        finding.settled = all(one.settled for one in filed)
        for target in earlier.by_target if earlier else ():
            finding.by_target.setdefault(target, Evidence())
    else:
        assert earlier
        finding = earlier.model_copy(deep=True)
        finding.carry_over()
    for one in filed:
        if one.stored:
            _count(finding, one.trail.first)
    for replay in passes:
        if replay.target in finding.by_target:
            _count(finding, replay)
    for one in filed:
        evidence = finding.by_target.setdefault(_met_on(one, selected), Evidence())
        if one.cause and not evidence.reproduced:  # with a case of its own
            evidence.reproduced, evidence.tried = 1, evidence.tried + 1
    finding.by_target = dict(sorted(finding.by_target.items(), key=lambda item: _place(item[0])))
    finding.targets = list(dict.fromkeys([finding.targets[0], *finding.by_target]))
    tonight = [one.trail.first.at for one in filed if one.trail.first.how != "history"]
    finding.hits, finding.found_after = len(tonight), min(tonight, default=0.0)
    if filed:
        finding.known = _known_as(finding, filed, selected)
    original = original if shown and original and original.case != shown.case else None
    bare = bool(shown) and any(each.bare for each in observations.made("confirmed", shown))
    return Group(finding, shown, original, filed, bare)
