"""Edits after which a user's function is called on the inputs themselves, laid out as it got them."""

import itertools
from collections.abc import Sequence

import numpy as np

from harness.reduce.cuts import Candidates, rewritten
from harness.reduce.refit import fresh_names, refitted
from oracles.case import Call, Case, View
from oracles.dtypes import Array
from oracles.ops import glue
from oracles.ops.addressing import WholeSlices, Windowed
from oracles.ops.base import Op
from oracles.ops.gather import Take
from oracles.ops.update import Put, Write
from oracles.reference.addressing import addressed_positions
from oracles.reference.estimate import exact, positions_of
from oracles.reference.rules import RULES
from oracles.tensor_type import TensorType, with_size


def _placed(case: Case, call: Call, name: str) -> tuple[Array, Array] | None:
    """The buffer of an input or a constant, and the positions of its elements there."""
    if isinstance(given := call.inputs.get(name), View):
        return call.buffers[given.buffer], given.positions()
    constants = (step.array() for step in case.program.steps if isinstance(step, glue.Constant) and step.out == name)
    array = next(constants, given)
    return None if array is None else (array.ravel(), positions_of(array.shape))


def _with_input(call: Call, name: str, buffer: Array, positions: Array) -> Call:
    """As a view, if strides can say where its elements are."""
    if positions.size:
        offset, corners = int(positions.flat[0]), np.eye(positions.ndim, dtype=int)
        strides = [int(positions[tuple(corner % positions.shape)]) - offset for corner in corners]
        view = View(f"{name}_buffer", positions.shape, tuple(strides), offset)
        if min(strides, default=0) >= 0 and np.array_equal(view.positions(), positions):
            return Call(call.inputs | {name: view}, call.buffers | {view.buffer: buffer})
    return Call(call.inputs | {name: np.asarray(buffer[positions])}, call.buffers)


def _edited(case: Case, old: Op, new: Sequence[Op], call: Call, added: dict[str, TensorType]) -> Case | None:
    steps = rewritten(case.program.steps, old, lambda _: new)
    program = case.program.replace(inputs=case.program.inputs | added, steps=steps)
    return refitted(Case(program, (call,), case.settings), program)


def _of_one_call(case: Case) -> list[tuple[Op, Call]]:
    """What needs several calls is left as it is."""
    return [(step, case.calls[0]) for step in case.program.steps if len(case.calls) == 1]


def views_as_inputs(case: Case) -> Candidates:
    """`f(x.T)` becomes `f(y)`, where `y` has the strides of `x.T`."""
    types = case.typing.types
    for step, call in _of_one_call(case):
        views = step.aliasing([types[arg] for arg in step.args]) == "view"
        if (
            views
            and len(step.args) == 1
            and not isinstance(step, glue.Reinterpret)
            and step.out
            and step.out not in case.program.outputs
            and (source := _placed(case, call, step.args[0]))
        ):
            positions = RULES[step.op](step, [exact("int64", source[1])]).value
            yield _edited(
                case, step, (), _with_input(call, step.out, source[0], positions), {step.out: types[step.out]}
            )


def whole_sources(case: Case) -> Candidates:
    """A write expands its values to its region. They come expanded instead."""
    types = case.typing.types
    for step, call in _of_one_call(case):
        if isinstance(step, Write) and (source := _placed(case, call, step.args[-1])):
            x, *indices, values = (types[arg] for arg in step.args)
            if (region := step.region(x, indices)) != values.shape:
                name = next(fresh_names(case.program))
                given = _with_input(call, name, source[0], np.broadcast_to(source[1], region))
                whole = step.replace(args=(*step.args[:-1], name))
                yield _edited(case, step, [whole], given, {name: TensorType(values.dtype, region)})


def plain_indices(case: Case) -> Candidates:
    """A window, or an index that is first wrapped, clipped or flattened, becomes the list of rows that it names."""
    types = case.typing.types
    for step, call in _of_one_call(case):
        if not isinstance(step, Windowed | WholeSlices) or step.axis is None or vars(step).get("batch_dims"):
            continue
        x, index = types[step.args[0]], types[step.args[1]]
        placed = [_placed(case, call, name) for name in step.args[1:]]
        plain = index.rank == 1 and vars(step).get("bounds") == "inside" and index.dtype in ("int32", "int64")
        if plain or not (placed[0] and placed[-1]):
            continue
        given = exact(index.dtype, np.asarray(placed[0][0][placed[0][1]]))
        rows = addressed_positions(step.replace(axis=0), (x.shape[step.axis],), [given]).ravel().astype(np.int64)
        name, source = itertools.islice(fresh_names(case.program), 2)
        call, added = Call(call.inputs | {name: rows}, call.buffers), {name: TensorType("int64", rows.shape)}
        common = {"out": step.out, "axis": step.axis, "spelling": step.spelling}
        new: Op = Take(args=(step.args[0], name), **common)
        if isinstance(step, Write):
            shape, (buffer, positions) = with_size(x.shape, step.axis, rows.size), placed[-1]
            call = _with_input(call, source, buffer, np.broadcast_to(positions, step.region(x, [index])).reshape(shape))
            added[source] = TensorType(x.dtype, shape)
            new = Put(args=(step.args[0], name, source), combine=step.combine, include_self=step.include_self, **common)
        yield _edited(case, step, [new], call, added)


def _closer(view: View) -> View:
    """The same order of axes and the same expanded ones, with gaps of one element."""
    strides, old_reach, reach = list(view.strides), 1, 1
    for axis in sorted(range(len(strides)), key=view.strides.__getitem__):
        if view.strides[axis]:
            strides[axis] = min(view.strides[axis], reach + (view.strides[axis] > old_reach))
            old_reach, reach = view.strides[axis] * view.shape[axis], strides[axis] * view.shape[axis]
    return view._replace(strides=tuple(strides), offset=min(view.offset, 1))


def shorter_buffers(case: Case) -> Candidates:
    """A view that has shrunk still lies in the buffer that it had."""
    for call in case.calls if len(case.calls) == 1 else ():
        for name, view in call.views().items():
            if sum(other.buffer == view.buffer for other in call.views().values()) > 1 or 0 in view.shape:
                continue
            for new in (_closer(view), view):
                # A kernel that ignores strides reads as many elements as the view has, and must not leave the buffer.
                length = max(new.end(), new.offset + call.array(name).size)
                buffer = np.resize(call.buffers[view.buffer], length)
                if length < call.buffers[view.buffer].size:
                    buffer[new.positions()] = call.array(name)
                    shorter = Call(call.inputs | {name: new}, call.buffers | {view.buffer: buffer})
                    yield refitted(case.with_calls([shorter]), case.program)
