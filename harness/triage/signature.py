"""What identifies a cause, and when two mismatches have the same one."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from harness.backends import backends
from harness.backends.emit import Source, emit
from harness.backends.site import Target
from oracles.case import Case
from oracles.ops import OPERATIONS
from oracles.ops.addressing import Keyed
from oracles.traits import INCIDENTAL, case_traits, step_traits
from oracles.verdict import Failure, Kind, Mismatch
from reports.finding import Signature

# What differs between two raisings of one error: quoted or bracketed details, dtypes, node names and numbers.
_DETAILS = re.compile(
    r"""\{\{.*|'[^']*'|"[^"]*"|`[^`]*`|\[[^\[\]]*\]|\([^()]*\)|\{[^{}]*\}|\S*[/\\%]\S*"""
    r"|\b(?:b?float|u?int|complex|bool|half|double|long|short|byte|char|pred|DT_)\w*|-?\w*\d[\w.]*",
    re.IGNORECASE,
)
_KEY_WORDS = 14
# A message this short, such as a bare assertion's, says too little without the place that raised it.
_TERSE_WORDS = 5


def error_key(failure: Failure | None) -> str:
    if failure is None:
        return ""
    if failure.kind != "exception":
        return failure.kind
    name, _, message = failure.summary.partition(":")
    for _ in range(2):  # brackets nest
        message = _DETAILS.sub(" ", message)
    words = re.findall(r"[A-Za-z_]+", message)[:_KEY_WORDS]
    return f"{name}: {' '.join(words)}" + (f" at {failure.origin}" if len(words) < _TERSE_WORDS else "")


def symptom(kind: Kind) -> str:
    """A wrong value in an output and in an input are one symptom; reduction may turn one into the other."""
    return "value" if kind == "mutation" else kind


def manner(mismatch: Mismatch) -> tuple[str, str]:
    """Equal for two mismatches that fail in the same way."""
    return symptom(mismatch.kind), error_key(mismatch.failure)


def source_signature(source: Source, error: str = "", with_data: bool = True) -> Signature:
    steps = []
    for step, traits in step_traits(source.case, with_data):
        # For glue the default spelling says nothing, and would keep a repeat from being recognised.
        if step.family or step.spelling:
            traits.add(f"spelling={source.spelling_of[id(step)]}")
        steps.append((step.op, *sorted(traits - {step.op})))
    return Signature(steps=tuple(steps), traits=tuple(sorted(case_traits(source.case))), error=error)


def signature_of(case: Case, target: Target, mismatch: Mismatch) -> Signature:
    failing = case.with_calls(case.calls[: mismatch.call + 1])
    return source_signature(emit(failing, backends()[target.framework], target), error_key(mismatch.failure))


def main_operations(signature: Signature) -> list[str]:
    """The operations that are not glue, or failing those the glue."""
    main = [step[0] for step in signature.steps if OPERATIONS[step[0]].family or "derivative" in step]
    return main or [step[0] for step in signature.steps]


def finding_id(target: Target, kind: Kind, signature: Signature) -> str:
    """The same for the same reduced cause, whatever the seed, the data and the machine."""
    if kind == "exception":
        label, essence = re.sub(r"\W|error$", "", signature.error.partition(":")[0].lower())[:24], signature.error
    else:
        label = "-".join(sorted(set(main_operations(signature)))[:2])
        steps = sorted(sorted(set(step) - INCIDENTAL) for step in signature.steps)
        essence = repr((symptom(kind), steps, signature.traits))
    digest = hashlib.sha256(f"{target.framework} {essence}".encode()).hexdigest()[:8]
    return f"{target.framework}-{label.encode('ascii', 'ignore').decode() or 'error'}-{digest}"


@dataclass(frozen=True)
class Cause:
    """What explorers know of a finding, so that they recognise it without reducing it again."""

    id: str
    targets: frozenset[str]
    kind: Kind
    patterns: tuple[Signature, ...]  # the reduced case's, then those of repeats that were spelled otherwise
    avoided: bool = False  # it has spoiled enough runs that programs like it are mostly skipped
    known: bool = False

    def explains(self, target: Target, kind: Kind, signature: Signature) -> bool:
        if kind == "exception" == self.kind:
            same_framework = any(name.startswith(f"{target.framework}:") for name in self.targets)
            return same_framework and any(pattern.error == signature.error for pattern in self.patterns)
        # What corrupts memory, or hands later steps the wrong shape or dtype, shows in every way. But a known issue
        # must not silence a symptom that it does not list.
        alike = symptom(kind) == symptom(self.kind) or (self.kind in ("crash", "shape", "dtype") and not self.known)
        return alike and str(target) in self.targets and any(pattern.within(signature) for pattern in self.patterns)


def recognise(causes: Iterable[Cause], target: Target, kind: Kind, signature: Signature) -> Cause | None:
    """Of the causes that explain a mismatch, the one that asks most of it."""
    fitting = [cause for cause in causes if cause.explains(target, kind, signature)]
    return max(fitting, key=lambda cause: (cause.kind == kind, sum(map(len, cause.patterns[0].steps))), default=None)


def _as_called(signature: Signature) -> tuple[list[list[str]], tuple[str, ...]]:
    """The steps by their spellings alone, since several operations of a family are spelled with one function."""
    steps = []
    for op, *traits in signature.steps:
        # `out=` is an argument of many functions. An operation without a key always takes an index array.
        by_spelling = OPERATIONS[op].family and "spelling=out" not in traits
        implied = ["array"] * (not issubclass(OPERATIONS[op], Keyed))
        steps.append(sorted(traits + (implied if by_spelling else [op])))
    return sorted(steps), signature.traits


def same_cause(first: tuple[Kind, Signature], second: tuple[Kind, Signature]) -> bool:
    """Whether two reduced cases of one framework differ only in what a reducer may fail to remove."""
    (kind, one), (other_kind, other) = first, second
    if kind == other_kind == "exception" and one.error == other.error:
        return True
    one, other = one.essentials(), other.essentials()
    if symptom(kind) == symptom(other_kind) != "exception" and _as_called(one) == _as_called(other):
        return True
    if sorted(main_operations(one)) != sorted(main_operations(other)):
        return False
    nested = one.within(other), other.within(one)
    alike = symptom(kind) == symptom(other_kind) != "exception" or "crash" in (kind, other_kind)
    return any(nested) if alike else all(nested)
