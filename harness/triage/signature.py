"""The signature of a failing case: its traits as it is spelled for one target, and its error."""

from harness.backends import backends
from harness.backends.emit import Source, emit
from harness.backends.site import Target
from oracles.case import Case
from oracles.traits import case_traits, step_traits
from oracles.verdict import Mismatch, symptom
from reports.error_words import error_key
from reports.finding import Signature


def symptom_of(mismatch: Mismatch) -> str:
    """Equal for two mismatches that fail in the same way."""
    return error_key(mismatch.failure) or symptom(mismatch.kind)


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
