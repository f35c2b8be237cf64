"""Whether a call that raised, crashed or hung is a finding, or a refusal that is counted."""

import re
from collections.abc import Mapping
from typing import Any

from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.calls.subject import Subject
from harness.calls.verdict import Judged, Wrong
from harness.calls.words import variation
from harness.calls.workers import Answer
from harness.own.errors import Raised
from harness.own.frameworks import framework_of
from oracles.function_case import FunctionCall
from oracles.verdict import Failure

NO_GRADIENTS = "it has no gradients"
# After these, a target on which no call has had a verdict counts as not run.
UNTRACEABLE, NEEDS_A_GPU, NEEDS_THE_CPU = "it cannot be compiled", "it needs a GPU", "it runs only on the CPU"
# Without fullgraph=True, Dynamo catches these and runs the code eagerly.
_GRAPH_BREAK = re.compile(r"torch\._dynamo\.exc\.(\w*Unsupported|UserError|InfiniteGenerator\w+|UnknownProperties\w+)")
# Export's refusal of a write to inputs that share memory. The second is how it meets the wrapper that joins them.
_WRITES_SHARED = re.compile(r"Encountered aliased inputs that are mutated|expected compiled_fn to be GraphModule")
_NAMES_A_GPU = re.compile(
    r"(?i)\.is_cuda\b|not compiled with CUDA|no (CUDA|NVIDIA|GPU)|active drivers|Only interpret mode is supported"
    r"|(must be|expected|requires?|only).{0,30}\b(CUDA|GPU)\b|with arguments from the 'CPU' backend"
)
_NAMES_THE_CPU = re.compile(
    r"on the same device|found at least two devices|can't convert cuda|should be either on cpu|\(cpu tensor\?\)"
    r"|Input type \(torch\.cuda|not implemented for '(?!Float'|Double')|with arguments from the 'CUDA' backend"
    r"|(must be|[Ee]xpected|requires?|only).{0,30}\b(CPU|cpu)\b"
)


def needs_the_cpu(failure: Failure) -> bool:
    """By what it raises eagerly on a GPU: it keeps or makes a tensor on the CPU, or calls what only that has."""
    return not failure.is_fatal and bool(_NAMES_THE_CPU.search(failure.summary))


def declines(failure: Failure) -> bool:
    """With the error that says so, or by skipping a test."""
    return any(name.endswith((".NotImplementedError", ".Skipped", ".SkipTest")) for name in failure.classes)


def why_not_compiled(facts: Mapping[str, Any]) -> str:
    if facts.get("gave_up"):
        return f"{UNTRACEABLE}: Dynamo reached its limit of recompilations, and ran it eagerly"
    if facts.get("graphs") == 0:
        return f"{UNTRACEABLE}: Dynamo captured no graph, so it ran eagerly" + "".join(
            f" ({each})" for each in facts["graph_breaks"][:1]
        )
    return ""


def _is_a_graph_break(failure: Failure) -> bool:
    return any(map(_GRAPH_BREAK.fullmatch, failure.classes)) or "found no compiled frames" in failure.summary


def _refusal(
    subject: Subject, call: FunctionCall, given: Mapping[str, Any], target: Target, seen: Answer, failure: Failure
) -> str:
    framework, mode = framework_of(target.framework), mode_of(target)
    raised = Raised(failure, framework)
    if call.option == "fullgraph" and (raised.is_untraceable or _is_a_graph_break(failure)):
        return f"with fullgraph=True, {UNTRACEABLE}: {raised.words}"
    may_refuse = mode.compiled and not mode.breaks_graphs
    limits = [limit for limit in mode.limits if limit.evident and target.device in limit.devices]
    if may_refuse and any(limit.is_stated_by(failure) for limit in limits):
        return f"{UNTRACEABLE}: {raised.words}"
    if "shared" in call.layouts.values() and not mode.keeps_aliases and _WRITES_SHARED.search(failure.summary):
        return f"it refuses {variation(call)}: {raised.words}"
    if subject.is_its_own_reference:  # it has just run eagerly on the same arguments
        return f"{UNTRACEABLE}: {raised.words}" if may_refuse and raised.is_untraceable else ""
    check = "\n".join(failure.trace.rstrip().splitlines()[-3:]) if raised.by_its_own_check else ""
    if target.device == "cpu" and _NAMES_A_GPU.search(failure.summary + check):
        return f"{NEEDS_A_GPU}: {raised.words}"
    if declines(failure) and (raised.on_purpose or "builtins.NotImplementedError" not in failure.classes):
        return f"it declines: {raised.words}"
    is_marked = any(held["marked"] for held in given["tensors"].values())
    if call.differentiates and not is_marked:
        # Where derivatives are traced, the framework's failure to derive one comes in many forms.
        underived = not (framework.records_eagerly or raised.by_a_rule or raised.is_in_own_code)
        says_so = raised.by_its_own_check or "grad" in failure.summary or not framework.records_eagerly
        if raised.is_refusal or underived or (seen.stage == "call" and says_so and not raised.by_a_rule):
            return f"{NO_GRADIENTS}: {raised.words}"
    if mode.compiled and raised.is_untraceable:
        return f"{UNTRACEABLE}: {raised.words}"
    # Nobody chooses the strides of an incoming gradient, so only a check of the author's own may refuse them.
    by_gradient = call.gradient in ("strided", "broadcast") and seen.stage == "backward" and raised.by_its_own_check
    return f"it refuses {variation(call)}: {raised.words}" if call.layouts or by_gradient else ""


def judged_error(
    subject: Subject, call: FunctionCall, given: Mapping[str, Any], target: Target, seen: Answer
) -> Judged:
    failure = seen.failure
    assert failure
    if failure.is_fatal:
        return Judged(Wrong(failure.kind, "crashes its device", failure.summary, seen.stage, failure=failure))
    if failure.kind == "exception" and (refusal := _refusal(subject, call, given, target, seen, failure)):
        return Judged(refusal=refusal)
    raises = f"raises {failure.summary.partition(':')[0]}{' in its backward pass' * (seen.stage == 'backward')}"
    does = {"exception": raises, "crash": "crashes", "hang": "hangs"}[failure.kind]
    return Judged(Wrong(failure.kind, does, failure.summary, seen.stage, failure=failure))
