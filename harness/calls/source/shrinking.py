"""Make the inputs of a failing program small and plain."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from harness.calls.source.cutting import Reducing
from harness.calls.source.inputs import MOST_LITERAL, axis_order, is_a_view
from harness.calls.source.program import INTEGER, Data, Program, Statement

_SMALL = 4  # a size that is not worth a compilation
_MOST_SIZES = 5


def _changed(program: Program, change: Callable[[Data], Data], variables: Sequence[str] = ()) -> Program:
    return program.with_data({each: [*map(change, program.values[each].data)] for each in variables or program.inputs})


def _contiguous(data: Data) -> Data:
    return replace(data, strides=None, offset=0, buffer=None)


def _unshared(data: Data) -> Data:
    return data if data.buffer is not None else _contiguous(data)


def _unmarked(data: Data) -> Data:
    return replace(data, marked=False)


def _plainer(state: Reducing) -> None:
    """An edit that changes nothing costs nothing, since its text has been judged."""
    if not state.takes(_changed(state.program, lambda data: _unmarked(_contiguous(data)))):
        state.takes(_changed(state.program, _unmarked))
        state.takes(_changed(state.program, _unshared))
    if state.program.gradients[-1] in ("dense", "strided"):
        state.takes(replace(state.program, gradients=(*state.program.gradients[:-1], "broadcast")))


def _resized_data(data: Data, sizes: Mapping[int, int]) -> Data:
    if is_a_view(data):
        return data
    values, order = data.values[tuple(slice(sizes.get(size, size)) for size in data.values.shape)], axis_order(data)
    values = np.asarray(values)
    if values.dtype.kind in "iu" and values.size:  # they may be indices, into the shortest axis that holds them
        length = min((size for size in sizes if size > data.values.max()), default=0)
        values = np.asarray(np.fmod(values, np.int64(sizes[length])), values.dtype) if length else values
    if not (data.strides and order):
        return replace(data, values=values)
    inner = [values.shape[axis] for axis in order]
    return replace(data, values=values, strides=tuple(math.prod(inner[order.index(a) + 1 :]) for a in sorted(order)))


def _with_literals(statements: Sequence[Statement], sizes: Mapping[int, int]) -> tuple[Statement, ...]:
    return tuple(
        replace(
            each,
            code=INTEGER.sub(lambda found: str(sizes.get(int(found[0]), found[0])), each.code),
            body=each.body and _with_literals(each.body, sizes),
        )
        for each in statements
    )


def _resized(program: Program, sizes: Mapping[int, int]) -> Iterator[Program]:
    """A number in a statement is most often the size that it equals. Eager mode refuses most wrong guesses."""
    every = {size: sizes.get(size, size) for size in _sizes(program)}
    resized = _changed(program, lambda data: _resized_data(data, every))
    yield replace(resized, statements=_with_literals(program.statements, sizes))
    yield resized


def _sizes(program: Program) -> list[int]:
    """The largest first."""
    given = (data for each in program.inputs for data in program.values[each].data if not is_a_view(data))
    return sorted({size for data in given for size in data.values.shape if size > 2}, reverse=True)


def _smaller(state: Reducing) -> None:
    def takes(sizes: Mapping[int, int]) -> bool:
        return any(map(state.takes, _resized(state.program, sizes)))

    sizes = _sizes(state.program)
    # Between calls, sizes that differed must still differ.
    apart = {size: min(size, 2 + place) for place, size in enumerate(reversed(sizes))}
    if not sizes or takes(dict.fromkeys(sizes, 2) if len(state.program.gradients) == 1 else apart):
        return
    for size in (each for each in sizes[:_MOST_SIZES] if each > _SMALL):
        # Past a few, a size matters for the vectors or the tiles that it fills, and for what is left over.
        tries = (each for each in (2, _SMALL, 16, 17, size // 2) if each < size and each <= max(_SMALL, size // 2 + 1))
        any(takes({size: smaller}) for smaller in dict.fromkeys(tries))


def _readable(data: Data) -> Data:
    values = data.values
    if values.size > MOST_LITERAL:
        return replace(data, is_drawn=values.dtype.kind != "c" and bool(np.isfinite(values).all()))
    return replace(data, values=np.asarray(np.round(values, 1))) if values.dtype.kind in "fc" else data


def _simpler_values(state: Reducing) -> None:
    if not state.takes(_changed(state.program, _readable)) and len(state.program.inputs) > 1:
        for variable in state.program.inputs:
            if state.program.values[variable].data[-1].values.size > MOST_LITERAL:
                state.takes(_changed(state.program, _readable, [variable]))


def shrink(state: Reducing) -> None:
    _plainer(state)
    _smaller(state)
    _simpler_values(state)
