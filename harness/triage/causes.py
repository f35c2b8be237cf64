"""The causes that a mismatch on a target may be filed under, and on what evidence a known issue is one of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.backends.targets import mode_of, parse_target, simpler_modes
from harness.triage.sameness import Cause, has_symptom, has_traits, match_of, unreduced_match
from harness.triage.shipped import described
from harness.triage.trails import Observations, switch_names
from reports.finding import Description
from reports.known import Known, Match
from reports.observation import Observation
from reports.reading import framework_of, mode_name


class Measure(NamedTuple):
    """A run of a known issue's own case that is wanted: as it is, or with switches once it has `failed`."""

    known: Known
    target: str
    failed: Observation | None = None
    switches: tuple[str, ...] = ()


class Candidate(NamedTuple):
    cause: Cause
    known: Known | None = None
    unmeasured: Measure | None = None  # until that has been run, it explains nothing


def fails_as_listed(known: Known, seen: Description) -> bool:
    return any(has_symptom(seen, match) for match in known.issue.match)


def _with_its_crash(matches: Sequence[Match], own: Description) -> Iterator[Match]:
    """A match takes only the crash that the entry's own case has on this build."""
    for match in matches:
        if "crash" not in match.kinds or match.any_crash:
            yield match
            continue
        if others := [kind for kind in match.kinds if kind != "crash"]:
            yield match.model_copy(update={"kinds": others})
        if own.kind == "crash":
            yield match.model_copy(update={"kinds": ["crash"], "error": own.signature.error})


def _as_candidate(known: Known, target: str, version: str, observations: Observations, old: bool) -> Candidate | None:
    issue, framework = known.issue, framework_of(target)
    if not issue.names(target):
        return None
    cures = frozenset(issue.cures).intersection(switch_names(target))
    listed = Cause(issue.id, framework, tuple(issue.match), cures, case=known.case.digest if known.case else "")
    if known.measured:
        # Corrupt memory explains any failure only in the mode that corrupts it, where a reduction ends up.
        same_mode = mode_name(known.measured.target) == mode_name(target)
        matches = tuple(match for match in issue.match if same_mode or not match.any_crash)
        unreduced = unreduced_match(described(known.measured))
        listed = replace(listed, matches=matches, unreduced=unreduced, stored_as=issue.case)
    if not known.case:
        return Candidate(listed, known) if issue.was_seen_in(version) else None
    if not (own := observations.run_of(known, target, old)):
        return Candidate(listed, known, Measure(known, target))
    if not own.seen or not fails_as_listed(known, own.seen):
        return None
    # The survey has tried the cures on this very target and release.
    if not (known.measured and known.measured.target == target and issue.was_seen_in(version)):
        switched = observations.switched(own)
        if untried := tuple(sorted(cures - switched.keys())):
            return Candidate(listed, known, Measure(known, target, own, untried))
        cures = frozenset(name for name in cures if switched[name])
    first_mode = mode_name(target)
    for simpler in map(str, simpler_modes(parse_target(target))) if not (cures or own.seen.signature.error) else ():
        if not (there := observations.run_of(known, simpler, old)):
            return Candidate(listed, known, Measure(known, simpler))
        if there.failed:
            first_mode = mode_name(simpler)
            break
    # A shipped entry's match was made from this case. A user's may have been widened on purpose.
    has_one_place = own.seen.kind == "exception" and not any(match.any_crash for match in listed.matches)
    raised_by = own.seen.raised_by if known.measured and has_one_place else None
    matches = tuple(_with_its_crash(listed.matches, own.seen))
    if known.measured and issue.cures and not cures:  # its match is wide because a cure was to go with it
        matches = (match_of(own.seen),)
    return Candidate(replace(listed, matches=matches, cures=cures, first_mode=first_mode, raised_by=raised_by), known)


class Causes:
    """Known issues come first, then findings in the order in which they are added."""

    def __init__(
        self, observations: Observations, known: Sequence[Known], versions: Mapping[str, str], old: bool
    ) -> None:
        self.observations, self.known, self.old = observations, known, old
        # A reduction may run in a mode that was not selected.
        self._versions = {framework_of(target): version for target, version in versions.items()}
        self._found: list[Candidate] = []
        self._known_on: dict[str, list[Candidate]] = {}

    def add(self, cause: Cause) -> None:
        self._found.append(Candidate(cause))

    def measure_again(self) -> None:
        """More cases of known issues may have been run."""
        self._known_on.clear()

    def on(self, target: str) -> list[Candidate]:
        framework = framework_of(target)
        if target not in self._known_on:
            version = self._versions.get(framework, "")
            candidates = (_as_candidate(known, target, version, self.observations, self.old) for known in self.known)
            self._known_on[target] = list(filter(None, candidates))
        return self._known_on[target] + [each for each in self._found if each.cause.framework == framework]

    def explaining(self, cases: Sequence[Observation]) -> Candidate | None:
        """For the failing cases of one bug."""
        failings = list(map(self.observations.failing, cases))
        explaining = [
            each
            for failing in failings
            for each in self.on(failing.target)
            if not each.unmeasured and each.cause.explains(failing)
        ]

        def rank(one: Candidate) -> tuple[bool, bool, int]:
            is_own = any(map(one.cause.is_own, failings))
            return not one.known, not is_own, -one.cause.conditions if one.known else 0

        return min(explaining, key=rank, default=None)

    def may_reword_a_known_error(self, observation: Observation) -> bool:
        """A compiler has its own words for what raises eagerly, and only a reduction, made there, can tell."""
        seen, target = observation.seen, parse_target(observation.target)
        if not (seen and seen.kind == "exception" and mode_of(target).compiled):
            return False
        eager = (each for each in self.on(str(target._replace(mode="eager"))) if each.known)
        matches = (match for each in eager for match in each.cause.matches if "exception" in match.kinds)
        return any(match.steps and has_traits(seen.signature, match) for match in matches)

    def possible(self, observation: Observation, once_reduced: bool = False) -> Iterator[Candidate]:
        """Those that would explain it, if every experiment that has not been made went their way."""
        failing = self.observations.failing(observation)
        hoped = failing._replace(cured_by=failing.cured_by.union(self.observations.untried(observation)))
        for candidate in self.on(failing.target):
            if once_reduced:
                if candidate.cause.resembles(failing.seen) and candidate.cause.cures <= hoped.cured_by:
                    yield candidate
            elif candidate.cause.explains(hoped):
                yield candidate
