"""Make a case whole again after an edit to its program: seeds of the right type, and data for its inputs."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from oracles.case import Call, Case, View
from oracles.dtypes import COMPLEXES, Array, DType, stored
from oracles.errors import InvalidCaseError
from oracles.ops.base import Op
from oracles.ops.glue import Constant
from oracles.ops.transform import Grad, Jvp, Transform, Vjp
from oracles.program import Program, index_inputs, walk
from oracles.reference import expectations
from oracles.rewrite import map_steps, pruned, with_program
from oracles.tensor_type import Shape, TensorType
from oracles.validate import validate

_LARGEST_SEED = 64


def fresh_names(program: Program) -> Iterator[str]:
    steps = [step for step, _ in walk(program.steps)]
    used = {*program.inputs, *(step.out for step in steps)}
    used.update(name for step in steps if isinstance(step, Transform) for name in step.body.params)
    return (name for number in itertools.count() if (name := f"t{number}") not in used)


def _unseeded(step: Op) -> Op:
    if isinstance(step, Vjp):
        return Grad(out=step.out, args=step.args[:-1], body=step.body)
    return step.replace(args=(*step.args[:-1], step.args[0])) if isinstance(step, Jvp) else step


def _with_fitting_seeds(program: Program) -> Program:
    """A tangent or cotangent that no longer fits gives way to a constant."""
    types, names = validate(program.replace(steps=map_steps(program.steps, _unseeded))).types, fresh_names(program)

    def fitted(steps: Sequence[Op]) -> Iterator[Op]:
        for step in steps:
            if isinstance(step, Transform):
                step = step.replace(body=step.body.replace(steps=tuple(fitted(step.body.steps))))
            if isinstance(step, Vjp | Jvp):
                wanted = types[step.body.result if isinstance(step, Vjp) else step.args[0]]
                if types[step.args[-1]] != wanted:
                    values = tuple(range(1, wanted.size + 1)) if 0 < wanted.size <= _LARGEST_SEED else (1,)
                    seed = Constant(out=next(names), dtype=wanted.dtype, shape=wanted.shape, values=values)
                    yield seed
                    step = step.replace(args=(*step.args[:-1], seed.out))
            yield step

    return program.replace(steps=tuple(fitted(program.steps)))


def tidied(program: Program, watched: Sequence[str] | None = None) -> Program:
    """`program` with fitting seeds and no dead step. Raises InvalidCaseError."""
    program = _with_fitting_seeds(program)
    return pruned(program, validate(program).memory, program.outputs, program.inputs if watched is None else watched)


def counting(type_: TensorType) -> Array:
    """1, 2, 3, ...: the plainest data that still reveals positions."""
    numbers = np.arange(type_.size).reshape(type_.shape)
    return np.asarray(numbers % 2 == 0) if type_.dtype == "bool" else stored(np.asarray(numbers % 97 + 1), type_.dtype)


def converted(array: Array, dtype: DType) -> Array:
    with np.errstate(all="ignore"):
        return stored(array if dtype in COMPLEXES else array.real, dtype)


def cropped(array: Array, shape: Shape) -> Array:
    if array.ndim != len(shape) or any(map(int.__gt__, shape, array.shape)):
        return np.resize(array if array.size else np.ones(1, array.dtype), shape)
    return np.asarray(array[tuple(map(slice, shape))])


def _fitted_call(call: Call, old: Program, new: Program, added: Mapping[str, Array]) -> Call:
    inputs: dict[str, Array | View] = {}
    buffers = dict(call.buffers)
    for name, type_ in new.inputs.items():
        given = added[name] if name in added else call.inputs[name]
        # An input that keeps its declared shape keeps this call's own.
        shape = given.shape if name not in added and old.inputs[name].shape == type_.shape else type_.shape
        if isinstance(given, View):
            if len(shape) == len(given.shape) and given._replace(shape=shape).end() <= buffers[given.buffer].size:
                inputs[name] = given._replace(shape=shape)
                buffers[given.buffer] = converted(buffers[given.buffer], type_.dtype)
                continue
            given = call.array(name)
        inputs[name] = converted(cropped(given, shape), type_.dtype)
    return Call(inputs, buffers)


def _with_indices_below(case: Case, names: Sequence[str], length: int) -> Case:
    def limited(call: Call) -> Call:
        arrays = {name: call.array(name) for name in names}
        # A negative index stays negative, since that may be the trigger.
        inside = {name: np.asarray(a % length - length * (a < 0), a.dtype) for name, a in arrays.items()}
        return Call(call.inputs | inside, call.buffers)

    return with_program(case.with_calls([limited(call) for call in case.calls]), case.program)


def refitted(case: Case, program: Program, added: Sequence[Mapping[str, Array]] | None = None) -> Case | None:
    """A valid case of `program` with the data of `case`, and of `added` for each call; or None."""
    try:
        added = added or [{}] * len(case.calls)
        calls = [_fitted_call(call, case.program, program, more) for call, more in zip(case.calls, added, strict=True)]
        # A cropped mask has another count.
        inputs = {
            name: type_ if type_.trues is None else type_._replace(trues=int(calls[0].array(name).sum()))
            for name, type_ in program.inputs.items()
        }
        fitted = with_program(Case(program, tuple(calls), case.settings), tidied(program.replace(inputs=inputs)))
        fitted.check_calls()
    except InvalidCaseError:
        return None
    sizes = {size for type_ in fitted.program.inputs.values() for size in type_.shape if size}
    for length in (math.inf, *sorted(sizes | {1}, reverse=True)):
        try:
            names = index_inputs(fitted.program)
            attempt = fitted if length == math.inf else _with_indices_below(fitted, names, int(min(length, 127)))
            expectations(attempt)
        except InvalidCaseError:
            continue
        return attempt
    return None
