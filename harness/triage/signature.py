"""The signature of a failing case: its traits as it is spelled for one target, and its error."""

from harness.backends import backends
from harness.backends.emit import Source, emit
from harness.backends.functions import calls_in
from harness.backends.site import Target
from harness.worker.error_words import error_key
from oracles.case import Case
from oracles.ops import OPERATIONS
from oracles.traits import case_traits, step_traits
from oracles.verdict import Mismatch
from reports.finding import Signature


def is_main(step: tuple[str, ...]) -> bool:
    """Whether a signature's step is a derivative or of a family. Casts, reshapes and arithmetic are neither."""
    return "derivative" in step or (step[0] in OPERATIONS and OPERATIONS[step[0]].family is not None)


def source_signature(source: Source, error: str = "", with_data: bool = True) -> Signature:
    steps = []
    for step, traits in step_traits(source.case, with_data):
        # For a step of no family the default spelling says nothing, and would keep a repeat from being recognised.
        if step.family or step.spelling:
            traits.add(f"spelling={source.spelling_of[id(step)]}")
        functions = calls_in(source.code_of[id(step)], source.framework)
        traits.update(f"calls={name.rpartition('.')[2]}" for name in functions)
        steps.append((step.op, *sorted(traits - {step.op})))
    return Signature(steps=tuple(steps), traits=tuple(sorted(case_traits(source.case))), error=error)


def signature_of(case: Case, target: Target, mismatch: Mismatch) -> Signature:
    failing = case.with_calls(case.calls[: mismatch.call + 1])
    return source_signature(emit(failing, backends()[target.framework], target), error_key(mismatch.failure))
