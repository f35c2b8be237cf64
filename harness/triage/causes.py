"""The causes that a mismatch on a target may be filed under, and on what evidence a known issue is one of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.backends.targets import parse_target, simpler_modes
from harness.triage.trails import Observations, switch_names
from reports.finding import Description
from reports.known import Known
from reports.observation import Observation
from reports.reading import framework_of, mode_of
from reports.sameness import Cause, Form, Match


class Wanted(NamedTuple):
    """A run of a known issue's own case: as it is, or with switches once it has `failed`."""

    known: Known
    target: str
    failed: Observation | None = None
    switches: tuple[str, ...] = ()


class Candidate(NamedTuple):
    cause: Cause
    known: Known | None = None
    wanted: Wanted | None = None  # until that has been run, it may explain nothing


def fails_as_listed(known: Known, seen: Description) -> bool:
    return any(match.has_symptom_of(seen) for match in known.issue.match)


def _bound(matches: Sequence[Match], own: Description) -> Iterator[Match]:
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
    if not known.case:
        return Candidate(listed, known) if issue.was_seen_in(version) else None
    if not (own := observations.own_case(known, target, old)):
        return Candidate(listed, known, Wanted(known, target))
    if not own.seen or not fails_as_listed(known, own.seen):
        return None
    switched = observations.switched(own)
    if untried := tuple(sorted(cures - switched.keys())):
        return Candidate(listed, known, Wanted(known, target, own, untried))
    cures, first_mode = frozenset(name for name in cures if switched[name]), mode_of(target)
    for simpler in map(str, simpler_modes(parse_target(target))) if not (cures or own.seen.signature.error) else ():
        if not (there := observations.own_case(known, simpler, old)):
            return Candidate(listed, known, Wanted(known, simpler))
        if there.failed:
            first_mode = mode_of(simpler)
            break
    matches = tuple(_bound(issue.match, own.seen))
    return Candidate(Cause(issue.id, framework, matches, cures, first_mode, listed.case), known)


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

    def forget_own_cases(self) -> None:
        """More of them have been observed."""
        self._known_on.clear()

    def on(self, target: str) -> list[Candidate]:
        framework = framework_of(target)
        if target not in self._known_on:
            version = self._versions.get(framework, "")
            candidates = (_as_candidate(known, target, version, self.observations, self.old) for known in self.known)
            self._known_on[target] = list(filter(None, candidates))
        return self._known_on[target] + [each for each in self._found if each.cause.framework == framework]

    def explaining(self, forms: Sequence[Form]) -> Candidate | None:
        explaining = [c for form in forms for c in self.on(form.target) if not c.wanted and c.cause.explains(form)]
        return min(explaining, key=lambda each: (not each.known, not any(map(each.cause.is_own, forms))), default=None)

    def may_reword_a_known_error(self, observation: Observation) -> bool:
        """A compiler has its own words for what raises eagerly, and only a reduction, made there, can tell."""
        seen, target = observation.seen, parse_target(observation.target)
        if not (seen and seen.kind == "exception" and target.compiled):
            return False
        eager = (each for each in self.on(str(target._replace(mode="eager"))) if each.known)
        matches = (match for each in eager for match in each.cause.matches if "exception" in match.kinds)
        return any(match.steps and match.needs.within(seen.signature) for match in matches)

    def possible(self, observation: Observation, once_reduced: bool = False) -> Iterator[Candidate]:
        """Those that would explain it, if every experiment that has not been made went their way."""
        form = self.observations.form(observation)
        hoped = form._replace(cured_by=form.cured_by.union(self.observations.untried(observation)))
        for candidate in self.on(form.target):
            if once_reduced:
                if candidate.cause.resembles(form.seen) and candidate.cause.cures <= hoped.cured_by:
                    yield candidate
            elif candidate.cause.explains(hoped):
                yield candidate
