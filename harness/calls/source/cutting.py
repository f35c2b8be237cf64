"""Cut statements from a failing program. Each try is a compilation, so the likeliest large cuts come first."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol

from harness.calls.source.program import Program
from harness.calls.source.text import Text
from harness.calls.verdict import Wrong

_MOST_RESULTS = 400
_FEW = 6  # operations, which are cut one at a time


class Reducing(Protocol):
    program: Program  # the best so far
    wrong: Wrong

    def takes(self, program: Program) -> bool:
        """Whether it still fails in the same way. If so, it is the best so far."""

    def wrong_in(self, program: Program) -> Wrong | None:
        """How it fails, if that is in the same way."""


def _slice(program: Program, wrong: Wrong) -> Program | None:
    """What the wrong value depends on."""
    paths = Text(program).paths()
    if wrong.part not in ("result", "input", "shares") or wrong.path not in paths:
        return None
    variable = paths[wrong.path]
    if wrong.part == "input":
        return program.only([], [variable])
    partners = [paths[wrong.wanted[0]]] if wrong.part == "shares" and wrong.wanted[0] in paths else []
    return program.only([each for each in (*partners, variable) if each in program.results], partners)


def _to_the_wrong_value(state: Reducing) -> bool:
    sliced = _slice(state.program, state.wrong)
    return bool(sliced and state.takes(sliced))


def _to_the_first_wrong_value(state: Reducing) -> bool:
    """With everything returned, one compilation shows where it goes wrong, unless that keeps the bug away."""
    program = state.program
    every = [name for each in program.statements for name in each.defines if program.values[name].dtype]
    if state.wrong.part != "result" or not _FEW < len(every) <= _MOST_RESULTS:
        return False
    wrong = state.wrong_in(exposed := replace(program, results=tuple(every)))
    sliced = _slice(exposed, wrong) if wrong else None
    return bool(sliced and sliced.results != program.results and state.takes(sliced))


def _shortest_start(state: Reducing) -> None:
    passes = 0
    while (count := len(state.program.operations)) - passes > 1:
        middle = (passes + count) // 2
        if not state.takes(state.program.keeping(state.program.operations[:middle])):
            passes = middle


def _shortest_end(state: Reducing) -> None:
    """Most bugs need a few operations, and a few compile quickly. So the count doubles from one."""
    count = 1
    while count < len(state.program.operations):
        if state.takes(state.program.keeping(state.program.operations[-count:])):
            return
        count *= 2


def _fewer_results(state: Reducing) -> None:
    _to_the_wrong_value(state)
    if state.wrong.part in ("result", "input", "shares"):
        return
    while len(results := state.program.results) > 1:
        halves = results[len(results) // 2 :], results[: len(results) // 2]
        if not any(state.takes(replace(state.program, results=half).tidied()) for half in halves):
            return


def _runs(operations: list[int], length: int) -> Iterator[list[int]]:
    return (operations[start : start + length] for start in range(0, len(operations), length))


def _without_runs(state: Reducing) -> None:
    length = len(state.program.operations) // 2
    while length > 1 and len(state.program.operations) > _FEW:
        for run in list(_runs(state.program.operations, length)):
            if state.takes(state.program.without(run)):
                _fewer_results(state)
        length //= 2


def _single_edits(program: Program) -> Iterator[tuple[object, Program]]:
    contexts = dict.fromkeys(context for each in program.statements for context in each.within)
    yield from ((context, program.outside([context])) for context in contexts)
    yield from ((("cut", number), program.without([number])) for number in program.operations)
    yield from ((("bypass", number), bypassed) for number, bypassed in program.bypasses())
    for result in program.results if len(program.results) > 1 else ():
        yield result, replace(program, results=tuple(each for each in program.results if each != result)).tidied()


def _one_by_one(state: Reducing) -> None:
    """No edit is tried twice."""
    tried = set()
    while edit := next((each for each in _single_edits(state.program) if each[0] not in tried), None):
        tried.add(edit[0])
        if state.takes(edit[1]):
            _to_the_wrong_value(state)


def _fewer_calls(state: Reducing) -> None:
    last = len(state.program.gradients) - 1
    fewer = [[last]] * (last > 0) + [[call, last] for call in range(last) if last > 1]
    any(state.takes(state.program.with_calls(calls)) for calls in fewer)


def cut(state: Reducing) -> None:
    _fewer_calls(state)
    if not _to_the_first_wrong_value(state):
        _fewer_results(state)
        _shortest_start(state)
    _fewer_results(state)
    _shortest_end(state)
    _without_runs(state)
    _one_by_one(state)
