"""Make a failing case as small and as plain as it can be."""

from collections.abc import Callable, Iterator

from harness.calls.subject import Subject
from harness.calls.variations import STRIDES
from oracles.function_case import FunctionCase, case_of
from strategies.calls import EDGES, nearest

# Gives a case that fails as the first did: this one, or the same with other data. None if it passes.
Failing = Callable[[FunctionCase], FunctionCase | None]


def _plainer(case: FunctionCase, subject: Subject) -> Iterator[FunctionCase]:
    call, earlier = case.last, case.earlier
    if earlier:
        yield case_of(call)
    if call.option:
        yield case.but(option="")
    if half := len(earlier) // 2:
        yield from (case_of(*earlier[:half], call), case_of(*earlier[half:], call))
    for place, each in enumerate(earlier):
        if len(earlier) > 2:
            yield case_of(*earlier[:place], *earlier[place + 1 :], call)
        if each.layouts or each.gradient:
            yield case_of(*earlier[:place], each.but(layouts={}, gradient=""), *earlier[place + 1 :], call)
    if call.layouts:
        yield case.but(layouts={})
    for path, layout in call.layouts.items():
        yield from [case.but(layouts={path: layout})] * (len(call.layouts) > 1)
        if layout in (*STRIDES[1:], "far"):
            yield case.but(layouts=call.layouts | {path: "padded" if layout == "far" else "transposed"})
    for path in call.layouts if len(call.layouts) > 2 else ():
        yield case.but(layouts={other: each for other, each in call.layouts.items() if other != path})
    if call.gradient:
        yield case.but(gradient="")
    if call.gradient in ("strided", "broadcast"):
        yield case.but(gradient="dense")
    for name, text in call.choices.items():
        if text != subject.choices[name][0]:
            yield case.but(choices=call.choices | {name: subject.choices[name][0]})


def resized(case: FunctionCase, name: str, size: int) -> FunctionCase:
    """Earlier calls that had the last one's size keep having it."""
    had = case.last.sizes[name]
    return case_of(*(c.but(sizes=c.sizes | {name: size}) if c.sizes[name] == had else c for c in case.function_calls))


def _next_size(left: range, allowed: range) -> int:
    """One of the smallest few; then the middle one of the edges of tiles; then the middle of what lies between two."""
    if left[0] in allowed[:3]:
        return left[0]
    edges = [each for each in dict.fromkeys(nearest(edge, allowed) for edge in EDGES) if each in left]
    tries = edges or left
    return tries[len(tries) // 2]


def _least(case: FunctionCase, name: str, allowed: range, failing: Failing) -> FunctionCase:
    passes = allowed[0] - allowed.step
    while left := range(passes + allowed.step, case.last.sizes[name], allowed.step):
        size = _next_size(left, allowed)
        smaller = failing(resized(case, name, size))
        case, passes = (smaller, passes) if smaller else (case, size)
    return case


def plainest(case: FunctionCase, subject: Subject, failing: Failing) -> FunctionCase:
    while plainer := next(filter(None, map(failing, _plainer(case, subject))), None):
        case = plainer
    return case


def shrunk(case: FunctionCase, subject: Subject, failing: Failing) -> FunctionCase:
    before = None
    while case != before:
        before, case = case, plainest(case, subject, failing)
        for name in sorted(subject.sizes, key=case.last.sizes.__getitem__, reverse=True):
            case = _least(case, name, subject.sizes[name], failing)
    return case
