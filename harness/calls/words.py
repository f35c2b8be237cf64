"""Calls and findings of `check`, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from harness.calls.verdict import Elements, Wrong
from harness.triage.describe import difference_in
from harness.worker.error_words import error_key
from oracles.function_case import NEW_TENSORS, FunctionCall, FunctionCase, Layout
from reports.escaping import one_line
from reports.finding import Description, Difference, Signature
from reports.reading import listed
from reports.trigger import Feature, Trigger

_FEATURES: dict[Feature, str] = {
    "negative": "holds a negative number",
    "duplicates": "holds a number twice",
    "non-finite": "holds NaN or infinity",
}
_LAYOUTS: dict[Layout, str] = {
    "transposed": "is transposed",
    "permuted": "has its outer axes swapped in memory",
    "stepped": "has a last stride of 2",
    "padded": "has padded rows",
    "offset": "starts inside its storage",
    "far": "has rows that are 2^31 elements apart",
    "shared": "shares its memory with an earlier argument",
    "fenced": "ends where its memory does",
    "fenced_before": "starts where its memory does",
}


def parameters(call: FunctionCall) -> str:
    return ", ".join(f"{name}={value}" for name, value in (call.sizes | call.choices).items())


def circumstances(call: FunctionCall) -> str:
    return f" for {parameters(call)}" if parameters(call) else ""


def variation(call: FunctionCall) -> str:
    """What was added to the maker's own inputs."""
    if NEW_TENSORS in call.layouts:
        return f"memory that is {call.layouts[NEW_TENSORS].replace('_', ' ')}"
    layouts = [f"`{path}` {layout.replace('_', ' ')}" for path, layout in call.layouts.items()]
    return listed(layouts) or f"a {call.gradient} incoming gradient"


def listing(case: FunctionCase, given: Mapping[str, Any], maker: str) -> str:
    call = case.last
    lines = [f"after {maker}({parameters(each)}), seed {each.seed}" for each in case.earlier]
    lines.append(f"{maker}({parameters(call)}), seed {call.seed}")
    for path, held in given["tensors"].items():
        layout = f", {call.layouts[path].replace('_', ' ')}" if path in call.layouts else ""
        lines.append(f"  {path}: {held['dtype']}{list(held['values'].shape)}{layout}")
    lines += [f"  {path}: {text}" for path, text in given["others"].items()]
    gradient = {"": [], "none": ["with gradients off"]}.get(
        call.gradient, [f"then a backward pass, from {call.gradient} gradients"]
    )
    return "\n".join([*lines, *gradient, *[f"compiled with {call.option}=True"] * bool(call.option)])


def _conditions(trigger: Trigger) -> Iterator[str]:
    for path, layouts in trigger.layouts.items():
        # A frame only shows a stray write, and the symptom says so.
        if words := [_LAYOUTS[each] for each in layouts if each != "framed" and (each != "far" or len(layouts) == 1)]:
            named = "a tensor that it allocates" if path == NEW_TENSORS else f"`{path}`"
            yield f"{named} {listed(words, 'or') if len(words) < 3 else f'{words[0]}, or has other strides'}"
    yield from (f"`{path}` {_FEATURES[feature]}" for path, feature in trigger.data.items())
    yield from (f"`{name}` is {rule}" for name, rule in trigger.sizes.items())
    yield from (f"`{name}` is {listed(texts, 'or')}" for name, texts in trigger.choices.items())
    if trigger.gradients == ["none"]:
        yield "gradients are off"
    elif trigger.gradients and "dense" not in trigger.gradients:
        yield f"the incoming gradient is {listed(trigger.gradients, 'or')}"
    if trigger.after_another_call:
        yield "another call has come before"
    if trigger.option:
        yield f"it is compiled with {trigger.option}=True"


def title(name: str, wrong: Wrong, trigger: Trigger | None) -> str:
    does, conditions = wrong.does, list(_conditions(trigger)) if trigger else []
    guards = [(path, each) for path, layouts in (trigger.layouts if trigger else {}).items() for each in layouts[:1]]
    if wrong.kind == "crash" and len(guards) == 1 and guards[0][1].startswith("fenced"):
        named = "a tensor that it allocates" if guards[0][0] == NEW_TENSORS else f"`{guards[0][0]}`"
        does = f"reads or writes {'past the end' if guards[0][1] == 'fenced' else 'before the start'} of {named}"
        conditions = conditions[1:]
    if trigger and "dense" in trigger.gradients and wrong.part not in ("gradient", "lost", "backward"):
        conditions.append("its inputs need gradients")
    return f"{name} {does}{' when ' * bool(conditions)}{listed(conditions)}".rstrip(",")


def _difference(name: str, elements: Elements) -> Difference:
    expected = elements.expected

    def allowed(place: tuple[int, ...]) -> tuple[str, float]:
        return str(expected.value[place]), float(expected.bound[place])

    return difference_in(name, np.asarray(elements.got), elements.excess > 1, expected.is_open, allowed)


def described(name: str, wrong: Wrong, listing: str, trigger: Trigger | None = None) -> Description:
    failure, value = wrong.failure, f"the gradient of {wrong.path}" if wrong.part == "gradient" else wrong.path
    return Description(
        title=title(name, wrong, trigger),
        kind=wrong.kind,
        operations=1,
        message=one_line(wrong.message, 600),
        raised_in=failure.origin if failure else "",
        trace=failure.trace if failure else "",
        listing=listing,
        signature=Signature(error=error_key(failure)),
        difference=_difference(value, wrong.elements) if wrong.elements else None,
    )
