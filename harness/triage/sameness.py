"""The one rule by which a mismatch is a repeat or a known bug: it resembles the cause, and an experiment agrees."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.triage.signature import is_main
from harness.worker.error_words import error_key, first_words, format_1_error_key
from oracles.traits import INCIDENTAL
from oracles.verdict import Mismatch, symptom
from reports.finding import Change, Description, Finding, Signature
from reports.known import Match
from reports.reading import framework_of, mode_name

# The same symptom.


def symptom_of(mismatch: Mismatch) -> str:
    """Equal for two mismatches that fail in the same way, as `Description.symptom` is."""
    return error_key(mismatch.failure) or symptom(mismatch.kind)


def fails_alike_anywhere(one: Mismatch, other: Mismatch) -> bool:
    """Where stacks cannot be compared: in another release, or once memory is corrupt. Any crash will then do."""
    return symptom_of(one) == symptom_of(other) or one.kind == other.kind == "crash"


def fails_alike_in(simpler: Mismatch, met: Mismatch) -> bool:
    """In a simpler mode. A compiler has its own words for an error, and refuses a value that is only wrong eagerly."""
    if met.kind == "exception":
        return simpler.kind in ("exception", "shape", "dtype")
    return symptom(simpler.kind) == symptom(met.kind)


def has_symptom(seen: Description, match: Match) -> bool:
    if symptom(seen.kind) not in map(symptom, match.kinds):
        return False
    return match.error in seen.signature.error or (
        seen.kind == "exception" and match.error in format_1_error_key(seen.message, seen.raised_in)
    )


def fails_as_before(finding: Finding, target: str, seen: Description) -> bool:
    if stored := finding.by_target[target].symptom:
        return seen.symptom == stored
    return has_symptom(seen, whole_match(finding))  # format 1 has no symptom for each target


# Resemblance. It says what to try first, and is never enough to dismiss.


def _each_has_its_own(wanted: Sequence[Sequence[str]], steps: Sequence[set[str]]) -> bool:
    """Whether each wanted step can have a step of its own. One that finds its step taken asks the holder to move."""
    holders: dict[int, Sequence[str]] = {}

    def seat(traits: Sequence[str], asked: set[int]) -> bool:
        fitting = [place for place, step in enumerate(steps) if step.issuperset(traits)]
        for place in sorted(fitting, key=holders.__contains__):
            if place not in asked:
                asked.add(place)
                if place not in holders or seat(holders[place], asked):
                    holders[place] = traits
                    return True
        return False

    return len(wanted) <= len(steps) and all(seat(traits, set()) for traits in wanted)


def has_traits(signature: Signature, match: Match) -> bool:
    if not set(match.traits) <= set(signature.traits):
        return False
    return _each_has_its_own([step.split() for step in match.steps], [set(step) for step in signature.steps])


def resembles(seen: Description, match: Match) -> bool:
    return has_symptom(seen, match) and has_traits(seen.signature, match)


def main_steps(seen: Description) -> int:
    return sum(map(is_main, seen.signature.steps))


def _is_small_enough(seen: Description, match: Match) -> bool:
    return match.most_operations is None or main_steps(seen) <= match.most_operations


# What a reduced case says about its bug.

# These tell how an index is written, and one function is reached in all these ways.
_FORMS_OF_INDEX = frozenset(("indexed", "array", "int"))
# Spellings call these to get their arguments into shape, and which they need depends on the shapes.
_PREPARING = frozenset(f"calls={name}" for name in (
    "reshape", "flatten", "ravel", "view", "squeeze", "unsqueeze", "expand_dims", "expand", "expand_as", "broadcast_to",
    "permute", "transpose", "swapaxes", "contiguous", "clone", "identity", "stack", "arange", "range", "zeros", "full",
    "fill", "to", "long", "cast", "astype", "clamp", "clip", "ensure_shape", "convert_to_tensor", "array",
    "stop_gradient", "ones_like",
))  # fmt: skip
# These differ among the operations that reach one fault, and a reduction cannot always remove them.
_COMMONPLACE = frozenset(("combine=set", "combine=add", "long"))


class _Step(NamedTuple):
    """The traits of a signature's step, sorted by what they tell."""

    operation: str
    family: list[str]
    calls: list[str]
    spelling: list[str]
    conditions: list[str]


def _parts(step: tuple[str, ...]) -> _Step:
    operation, *traits = (trait for trait in step if trait not in INCIDENTAL)
    family = [trait for trait in traits if trait.endswith("-family")]
    calls = [trait for trait in traits if trait.startswith("calls=")]
    # `out=` is an argument of many functions, so it counts as a condition.
    spelling = [trait for trait in traits if trait.startswith("spelling=") and trait != "spelling=out"]
    return _Step(operation, family, calls, spelling, [t for t in traits if t not in (*family, *calls, *spelling)])


def _by_function(step: _Step) -> list[str]:
    """`matmul` and an `addmm` that is written with it are one, since a fault of that function shows in both."""
    if "derivative" in step.conditions:  # one with no family has a spelling only if the default did not fail
        return step.conditions if step.family else [*step.conditions, *step.spelling]
    calls = [each for each in step.calls if each not in _PREPARING or not step.family]
    if calls and step.operation != "vmap":
        return [*calls, *(each for each in step.conditions if each not in _FORMS_OF_INDEX)]
    if "indexed" in step.conditions:  # a subscript with an array, which several operations are written as
        return [*step.family, *step.spelling, *(each for each in step.conditions if each != "array")]
    return [step.operation, *step.spelling, *step.conditions]


def _by_family(step: _Step) -> list[str]:
    """A step of no family, such as a copy or a sum, stands for any step with its conditions."""
    conditions = [each for each in step.conditions if each not in _COMMONPLACE | _FORMS_OF_INDEX]
    kind = [step.operation] if step.operation == "vmap" else step.family
    return [*kind, *(each for each in conditions if not each.startswith("fn=") or each == "fn=minmax")]


def _has_conditions(wanted: Sequence[list[str]], seen: Description) -> bool:
    return bool(seen.signature.traits) or any(not trait.endswith("-family") for step in wanted for trait in step)


def _around_the_error(steps: Sequence[_Step], seen: Description, has_cure: bool) -> list[list[str]]:
    """A reduced case ends with the step that raises. Of the others, only what is special about them is asked for."""
    last = next((step for step in reversed(steps) if step.family), None)
    wanted = []
    for step in steps:
        traits = _by_family(step if step is last and not has_cure else step._replace(family=[]))
        if any(not trait.startswith("in-") or trait == "in-place" for trait in traits):
            wanted.append(traits)
    if wanted and _has_conditions(wanted, seen):
        return wanted
    # Then its function is all that is special, and that it needs a step before it, such as any that changes strides.
    any_step: list[list[str]] = [[]] if len(steps) > 1 else []
    return [*map(_by_function, steps[-1:]), *any_step]


def _match(seen: Description, steps: Iterable[list[str]], most_operations: int | None = None) -> Match:
    signature = seen.signature
    # Not validated: a stored finding may have a trait that a later release no longer gives.
    return Match.model_construct(
        kinds=[symptom(seen.kind)],
        steps=sorted(map(" ".join, steps)),
        traits=list(signature.traits),
        error=first_words(signature.error) if seen.kind == "exception" else signature.error,
        most_operations=most_operations,
    )


def exact_match(seen: Description) -> Match:
    """It asks for the same functions, and no further operation."""
    return _match(seen, (_by_function(_parts(step)) for step in seen.signature.steps), max(1, main_steps(seen)))


def match_of(seen: Description, cures: Collection[str] = ()) -> Match:
    """What other reduced cases of the same bug are expected to share with this one.

    An error's words or a cure say where the bug is, so any function that needs the same conditions will do. Without
    either, or without any condition, only the functions that were called tell it from another bug.
    """
    steps = list(map(_parts, seen.signature.steps))
    if seen.kind in ("exception", "crash"):
        return _match(seen, _around_the_error(steps, seen, bool(cures)))
    wanted = list(map(_by_family, steps))
    if cures and any(step.family for step in steps) and _has_conditions(wanted, seen):
        return _match(seen, wanted, main_steps(seen))
    return exact_match(seen)


def unreduced_match(seen: Description) -> Match | None:
    """For a wrong result. A whole program has many conditions by chance, and one switch cures unrelated bugs."""
    return None if seen.signature.error else exact_match(seen)


def whole_match(seen: Description) -> Match:
    """It asks for every trait of the case."""
    return Match.model_construct(
        kinds=["value", "mutation"] if symptom(seen.kind) == "value" else [seen.kind],
        steps=[" ".join(step) for step in seen.signature.steps],
        traits=list(seen.signature.traits),
        error=seen.signature.error,
        most_operations=None if seen.kind == "exception" else max(1, main_steps(seen)),
    )


# The rule.


class Failing(NamedTuple):
    """A failing case, as it was met or reduced, with what experiments have shown of it."""

    seen: Description
    target: str
    first_mode: str = ""  # only once it is reduced: the simplest mode in which it fails
    cured_by: frozenset[str] = frozenset()
    case: str = ""  # its digest
    finding: str = ""  # the id of the finding whose stored case it is
    stopped_at: tuple[str, ...] = ()  # if its reduction stopped early: the only causes for which it counts as reduced


@dataclass(frozen=True)
class Cause:
    """A bug under which mismatches are filed: a known issue, or a finding of this night or an earlier one."""

    id: str
    framework: str
    matches: tuple[Match, ...]
    cures: frozenset[str] = frozenset()
    first_mode: str = ""  # empty: unknown
    case: str = ""  # the digest of its own
    unreduced: Match | None = None  # what a case must have for the cures alone to file it, if more than a match
    stored_as: str = ""  # the id of the finding whose stored case is its own, if that is not its own id
    raised_by: str | None = None  # the innermost frame of its error on this build, if that has been measured

    def resembles(self, seen: Description) -> bool:
        return any(resembles(seen, match) for match in self.matches)

    def fits(self, seen: Description) -> bool:
        """Whether a reduced case that is described so has all that this bug needs, and needs no more."""
        same_place = self.raised_by in (None, seen.raised_by)
        return same_place and any(resembles(seen, match) and _is_small_enough(seen, match) for match in self.matches)

    @property
    def conditions(self) -> int:
        """Of two causes that explain a case, the one that asks for more of it is the likelier."""
        return max((len(" ".join([*match.steps, *match.traits]).split()) for match in self.matches), default=0)

    def is_own(self, failing: Failing) -> bool:
        return failing.finding == (self.stored_as or self.id) or (bool(failing.case) and failing.case == self.case)

    def explains(self, failing: Failing) -> bool:
        seen = failing.seen
        if framework_of(failing.target) != self.framework:
            return False
        if self.is_own(failing):
            return any(has_symptom(seen, match) for match in self.matches)
        if not self.cures <= failing.cured_by:
            return False
        is_reduced = bool(failing.first_mode) and (not failing.stopped_at or self.id in failing.stopped_at)
        if not is_reduced:  # the cures are then the only experiment
            alike = resembles(seen, self.unreduced) if self.unreduced else self.resembles(seen)
            return bool(self.cures) and alike and self.raised_by in (None, seen.raised_by)
        # With neither a cure nor an error's words to go by, a bug that needs more of the compiler is another one.
        same_mode = bool(self.cures or seen.signature.error) or self.first_mode in ("", failing.first_mode)
        return same_mode and self.fits(seen)


def cause_of(name: str, failing: Failing) -> Cause:
    match = match_of(failing.seen, failing.cured_by)
    matches = (match,) if match.steps or match.error else ()  # an empty one would take every mismatch
    framework, unreduced = framework_of(failing.target), unreduced_match(failing.seen)
    return Cause(name, framework, matches, failing.cured_by, failing.first_mode, failing.case, unreduced)


def demands(failing: Failing) -> tuple[object, ...]:
    """Lowest for the case that asks least of the others, which therefore stands for them."""
    match, seen = match_of(failing.seen, failing.cured_by), failing.seen
    asked = len(failing.cured_by) + len(match.traits) + sum(len(step.split()) for step in match.steps)
    return len(match.steps), asked, seen.operations, sum(map(len, seen.signature.steps)), match.steps, failing.target


def as_failing(finding: Finding) -> Failing:
    first_mode = finding.first_mode or mode_name(finding.targets[0])
    return Failing(finding, finding.targets[0], first_mode if finding.reduced else "", frozenset(finding.cures))


def joined_ids(findings: Iterable[Finding]) -> dict[str, str]:
    """For findings of separate runs: the id under which each would stand if one run had met them all."""
    joined: dict[str, str] = {}
    by_change: defaultdict[Change | None, list[Cause]] = defaultdict(list)
    for finding in sorted(findings, key=lambda each: (each.origin == "explored", demands(as_failing(each)), each.id)):
        if finding.own.function:  # it has no program, and its id is made of its trigger
            joined[finding.id] = finding.id
            continue
        failing, movable = as_failing(finding), finding.origin == "explored" and finding.reduced and not finding.known
        causes = by_change[finding.change]
        earlier = next((cause.id for cause in causes if movable and cause.explains(failing)), finding.id)
        if joined.setdefault(finding.id, earlier) == finding.id and finding.reduced and not finding.known:
            causes.append(cause_of(finding.id, failing))
    return joined
