"""From a case of the user's function to a `Program`, which a worker records as it runs the function eagerly."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from harness.calls.source.program import INTEGER, Data, Place, Program, Statement, Value, walk
from harness.calls.trials import Trials
from harness.calls.workers import UsersCodeError, place_of
from oracles.function_case import FunctionCall, FunctionCase, case_of
from strategies.calls import nearest

_SECONDS = 300.0


class UnreducedError(Exception):
    """Its message says why the function stays as the user wrote it."""


class Recorded(NamedTuple):
    program: Program
    variables: Mapping[str, str]  # of the arguments and the results, by their paths
    gaps: Sequence[str]  # calls that could not be written down, and whose results became inputs


def _recording(trials: Trials, call: FunctionCall) -> dict[str, Any]:
    code, given = trials.subject.function, trials.made(call).content
    if code.framework == "mlx":
        raise UnreducedError("the statements of an MLX function are not recorded")
    # A loop of PyTorch's traces its body for a derivative, and for that it needs the compiler that is off meanwhile.
    for tried in (call, call.but(gradient="none")):
        arguments = {"function": place_of(code.imported), "framework": code.framework, "given": given}
        try:
            answer = trials.referee.ask("record", code, arguments | {"how": trials.how(code, tried)}, _SECONDS)
        except RuntimeError as error:
            raise UnreducedError(f"its statements could not be recorded: {str(error).splitlines()[-1]}") from None
        if not (answer.failure or answer.unsupported):
            return answer.content
    reason = answer.failure.summary if answer.failure else answer.unsupported
    raise UnreducedError(f"it failed while its statements were recorded: {reason}")


def _statements(written: Sequence[Mapping[str, Any]], numbers: Iterator[int]) -> tuple[Statement, ...]:
    return tuple(
        Statement(
            each["target"],
            each["code"],
            each["call"],
            tuple(each["writes"]),
            tuple(each["within"]),
            tuple(Place(*place) for place in each["place"]),
            tuple(each.get("parameters", ())),
            _statements(each["body"], numbers) if "body" in each else None,
            each.get("flaw", ""),
            next(numbers),
        )
        for each in written
    )


def _data(held: Mapping[str, Any]) -> Data:
    data, shape = Data(**held), held["values"].shape
    usual = (math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    is_contiguous = all(size == 1 or x == y for size, x, y in zip(shape, data.strides or (), usual, strict=False))
    return replace(data, strides=None) if is_contiguous else data


def _value(entries: Sequence[Mapping[str, Any]]) -> Value:
    data = tuple(_data(each["data"]) for each in entries) if all(each.get("data") for each in entries) else ()
    return Value(**{**entries[-1], "data": data})


def _size(sizes: Sequence[int], shapes: Sequence[tuple[str, Sequence[Sequence[int]]]]) -> str:
    """An expression that has these values in these calls, from the shapes that some tensors have in them."""
    axes = [(f"{name}.shape[{at}]", axis) for name, each in shapes for at, axis in enumerate(zip(*each, strict=False))]
    axes = [(text, axis) for text, axis in axes if len(set(axis)) > 1 and min(axis) > 0]
    forms = list(axes)
    for text, axis in axes:
        more, times, parts = sizes[0] - axis[0], sizes[0] // axis[0], max(1, axis[0] // max(1, sizes[0]))
        forms.append((f"({text} + {more})".replace("+ -", "- "), tuple(size + more for size in axis)))
        forms.append((f"({text} * {times})", tuple(size * times for size in axis)))
        forms.append((f"({text} // {parts})", tuple(size // parts for size in axis)))
    for (one, first), (other, second) in itertools.combinations(axes[:40], 2):
        forms.append((f"({one} * {other})", tuple(x * y for x, y in zip(first, second, strict=True))))
    for text in (text for text, values in forms if values == tuple(sizes)):
        return text
    raise UnreducedError("a number in it changes from one call to the next, and is no size of a tensor")


def _for_all_calls(
    versions: Sequence[Sequence[Statement]], recordings: Sequence[Mapping[str, Any]], known: Sequence[str]
) -> tuple[Statement, ...]:
    """One list of statements, with an expression for each size that differs. `known` variables are defined."""
    merged, known = [], list(known)
    for alike in zip(*versions, strict=True):
        last, numbers = alike[-1], zip(*(map(int, INTEGER.findall(each.code)) for each in alike), strict=True)
        tensors = dict.fromkeys([*last.reads, *reversed(known)])
        shapes = [(name, [each["values"][name]["shape"] for each in recordings]) for name in tensors]
        texts = [str(sizes[0]) if len(set(sizes)) == 1 else _size(sizes, shapes) for sizes in numbers]
        code = "".join(part + text for part, text in zip(INTEGER.split(last.code), [*texts, ""], strict=True))
        body = last.body and _for_all_calls([each.body or () for each in alike], recordings, [*known, *last.parameters])
        merged.append(replace(last, code=code, body=body))
        known += last.defines
    return tuple(merged)


def _of_calls(trials: Trials, case: FunctionCase) -> Recorded:
    recordings = [_recording(trials, call) for call in case.function_calls]
    versions, last = [_statements(each["statements"], itertools.count()) for each in recordings], recordings[-1]
    outlines = {
        (len(each["values"]), *((s.target, INTEGER.sub("0", s.code)) for s in walk(statements)))
        for each, statements in zip(recordings, versions, strict=True)
    }
    if len(outlines) > 1:
        raise UnreducedError("it needs an earlier call, which runs other statements than the last")
    arguments = list(last["arguments"].values())
    program = Program(
        trials.subject.function.framework,
        _for_all_calls(versions, recordings, arguments) if case.earlier else versions[0],
        tuple(dict.fromkeys(last["results"].values())),
        {name: _value([each["values"][name] for each in recordings]) for name in last["values"]},
        tuple(call.gradient for call in case.function_calls),
        last["needs"],
    ).tidied()
    # Only arguments share memory, and they may do so in one call alone.
    shared = {name: [each["values"][name]["memory"] for each in recordings] for name in arguments}
    sharing = {
        name: [
            replace(data, buffer=memory if sum(each[call] == memory for each in shared.values()) > 1 else None)
            for call, (data, memory) in enumerate(zip(program.values[name].data, memories, strict=False))
        ]
        for name, memories in shared.items()
    }
    if program.flaw:
        raise UnreducedError(program.flaw)
    return Recorded(program.with_data(sharing), last["arguments"] | last["results"], last["gaps"])


def _with_open_sizes(trials: Trials, call: FunctionCall) -> Recorded | None:
    """A number in a statement would fix a size that dynamic=True leaves open. A second recording shows them."""
    allowed = trials.subject.sizes
    other = call.but(sizes={n: nearest(size + allowed[n].step, allowed[n]) for n, size in call.sizes.items()})
    with contextlib.suppress(UnreducedError, UsersCodeError):
        if not trials.made(other).unsupported:
            both = _of_calls(trials, case_of(other, call))
            return both._replace(program=both.program.with_calls([-1]))
    return None


def recorded(trials: Trials, case: FunctionCase) -> Recorded:
    is_open = case.last.option == "dynamic" and not case.earlier
    found = (_with_open_sizes(trials, case.last) if is_open else None) or _of_calls(trials, case)
    if case.last.option != "fullgraph":
        return found
    unbroken = tuple(each for each in found.program.statements if each.call != "graph_break")
    return found._replace(program=replace(found.program, statements=unbroken))
