"""The one rule by which a mismatch is a repeat or a known bug: it resembles the cause, and an experiment agrees."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, PositiveInt, StringConstraints, model_validator

from oracles.ops import OPERATIONS
from oracles.ops.addressing import Keyed
from oracles.traits import CASE_TRAITS, INCIDENTAL, is_step_trait
from oracles.verdict import Kind, symptom
from reports.finding import Change, Description, Finding, Record, Signature
from reports.reading import framework_of, mode_of

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _checked_step(text: str) -> str:
    for word in text.split():
        if not is_step_trait(word):
            raise ValueError(f"{word!r} is not a trait of a step")
    return text


def _checked_trait(word: str) -> str:
    if word not in CASE_TRAITS:
        raise ValueError(f"{word!r} is not a trait of a case; choose from {', '.join(CASE_TRAITS)}")
    return word


def is_main(step: tuple[str, ...]) -> bool:
    """Whether a signature's step is more than glue."""
    return "derivative" in step or (step[0] in OPERATIONS and OPERATIONS[step[0]].family is not None)


class Match(Record):
    """What a bug looks like. Every part that is given must hold."""

    kinds: list[Kind] = Field(min_length=1)
    steps: list[Annotated[Text, AfterValidator(_checked_step)]] = []  # the traits of one step each
    traits: list[Annotated[str, AfterValidator(_checked_trait)]] = []
    error: str = ""  # part of the signature's
    most_operations: PositiveInt | None = None  # in the reduced case, glue aside
    any_crash: bool = False  # the bug corrupts memory, so neither the signal nor the stack is always the same

    @model_validator(mode="after")
    def _is_narrow(self) -> Self:
        if not self.steps and not self.error.strip():
            raise ValueError("needs `steps` or `error`, or it would hide every bug on its targets")
        return self

    @cached_property
    def needs(self) -> Signature:
        return Signature(steps=tuple(tuple(step.split()) for step in self.steps), traits=tuple(self.traits))

    def has_symptom_of(self, seen: Description) -> bool:
        return symptom(seen.kind) in map(symptom, self.kinds) and seen.says(self.error)

    def resembles(self, seen: Description) -> bool:
        return self.has_symptom_of(seen) and self.needs.within(seen.signature)

    def has_room_for(self, seen: Description) -> bool:
        return self.most_operations is None or sum(map(is_main, seen.signature.steps)) <= self.most_operations


class Form(NamedTuple):
    """A failing case, as it was met or reduced, with what experiments have shown of it."""

    seen: Description
    target: str
    first_mode: str = ""  # once it is completely reduced: the simplest mode in which it fails
    cured_by: frozenset[str] = frozenset()
    case: str = ""  # its digest
    name: str = ""  # of a stored case: its finding's id


@dataclass(frozen=True)
class Cause:
    """A bug under which mismatches are filed: a known issue, or a finding of this night or an earlier one."""

    id: str
    framework: str
    matches: tuple[Match, ...]
    cures: frozenset[str] = frozenset()
    first_mode: str = ""  # empty: unknown
    case: str = ""  # the digest of its own

    def resembles(self, seen: Description) -> bool:
        """Enough to say what to try first, and never enough to dismiss."""
        return any(match.resembles(seen) for match in self.matches)

    def is_own(self, form: Form) -> bool:
        return form.name == self.id or (bool(form.case) and form.case == self.case)

    def explains(self, form: Form) -> bool:
        if framework_of(form.target) != self.framework:
            return False
        if self.is_own(form):
            return any(match.has_symptom_of(form.seen) for match in self.matches)
        alike = [match for match in self.matches if self.cures <= form.cured_by and match.resembles(form.seen)]
        if not alike:
            return False
        if not form.first_mode:
            return bool(self.cures)
        # With neither a cure nor an error's words to go by, a bug that needs more of the compiler is another one.
        placed = bool(self.cures or form.seen.signature.error) or self.first_mode in ("", form.first_mode)
        return placed and any(match.has_room_for(form.seen) for match in alike)


def _as_called(step: tuple[str, ...]) -> list[str]:
    """A step by its spelling, since several operations of a family are spelled with one function."""
    op, *traits = (trait for trait in step if trait not in INCIDENTAL)
    # `out=` is an argument of many functions, and a subscript without an array is not one with.
    if not is_main(step) or "spelling=out" in traits or "derivative" in traits or op == "vmap":
        return [op, *traits]
    if issubclass(OPERATIONS[op], Keyed) and "array" not in traits:
        return [op, *traits]
    return ["indexed" if trait == "array" else trait for trait in traits]


def _by_family(signature: Signature) -> Iterator[str]:
    for step in filter(is_main, signature.steps):
        yield next((trait for trait in step if trait.endswith("-family") or trait == "derivative"), step[0])


def match_of(seen: Description) -> Match:
    """What other reduced cases of the same bug are expected to share with this one."""
    signature = seen.signature
    steps, traits = sorted(" ".join(_as_called(step)) for step in signature.steps), signature.traits
    most: int | None = max(1, sum(map(is_main, signature.steps)))
    if seen.kind == "exception":  # its words say more than its traits, and many spellings reach one check
        steps, traits, most = sorted(set(_by_family(signature)) or {step[0] for step in signature.steps}), (), None
    # Not validated: a stored finding may have a trait that a later release no longer gives.
    return Match.model_construct(
        kinds=[symptom(seen.kind)], steps=steps, traits=list(traits), error=signature.error, most_operations=most
    )


def cause_of(name: str, form: Form) -> Cause:
    match = match_of(form.seen)
    matches = (match,) if match.steps or match.error else ()  # an empty one would take every mismatch
    return Cause(name, framework_of(form.target), matches, form.cured_by, form.first_mode, form.case)


def plainness(form: Form) -> tuple[object, ...]:
    """Lowest for the form that asks least of the others, which therefore stands for them."""
    match = match_of(form.seen)
    asked = len(form.cured_by) + len(match.traits) + sum(len(step.split()) for step in match.steps)
    return len(match.steps), asked, len(match.error), form.seen.operations, match.steps, match.error, form.target


def form_of(finding: Finding) -> Form:
    first_mode = finding.first_mode or mode_of(finding.targets[0])
    return Form(finding, finding.targets[0], first_mode if finding.reduced else "", frozenset(finding.cures))


def joined_ids(findings: Iterable[Finding]) -> dict[str, str]:
    """For findings of separate runs: the id under which each would stand if one run had met them all."""
    joined: dict[str, str] = {}
    by_change: defaultdict[Change | None, list[Cause]] = defaultdict(list)
    for finding in sorted(findings, key=lambda each: (each.origin == "explored", plainness(form_of(each)), each.id)):
        form, movable = form_of(finding), finding.origin == "explored" and finding.reduced and not finding.known
        causes = by_change[finding.change]
        earlier = next((cause.id for cause in causes if movable and cause.explains(form)), finding.id)
        if joined.setdefault(finding.id, earlier) == finding.id and finding.reduced and not finding.known:
            causes.append(cause_of(finding.id, form))
    return joined
