"""Edits that keep the operations but make them plainer. What survives them is what the bug needs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from harness.reduce.cuts import Candidates, with_step
from harness.reduce.refit import counting, cropped, refitted
from oracles.case import Call, Case, Settings
from oracles.dtypes import COMPLEXES, FLOATS, INTEGERS, Array, DType
from oracles.literals import nested_lists
from oracles.ops import glue
from oracles.ops.addressing import Keyed
from oracles.ops.attention import Attention
from oracles.ops.base import Op
from oracles.ops.layout import EmbeddingBag
from oracles.ops.matmul import Addmm, Matmul
from oracles.ops.order import Cumulative
from oracles.ops.transform import Backward, Grad, Jacobian, Jvp, Vjp, Vmap
from oracles.program import index_inputs, walk
from oracles.rewrite import map_steps, resized_shape, with_program
from oracles.tensor_type import TensorType, with_size, without_axis

_PLAIN_ATTRIBUTES: dict[str, tuple[Any, ...]] = {
    "bounds": ("inside", "wrap"),
    "unique": (False,),
    "sorted": (False,),
    "include_self": (True,),
    "combine": ("set", "add", "max"),
    "fn": ("add", "sum", "neg", "mul", "max"),
    "keepdims": (False,),
    "conjugate": (False,),
    "out_axis": (0,),
    "alpha": (1,),
    "beta": (1,),
    "mode": ("reverse", "constant"),
    **dict.fromkeys(("descending", "reverse", "right", "causal", "over_queries", "divide"), (False,)),
    **dict.fromkeys(("offset", "start", "value", "before", "after"), (0, 1)),
    **dict.fromkeys(("count", "padding"), (None,)),
    **dict.fromkeys(("view", "disjoint", "wide"), (False,)),
    "stable": (True,),
    "step": (1, 2),
    "times": (2,),
}
# Sizes stop at 2: a size of 1 brings special cases of its own, and so other bugs.
_SMALLEST = 2
_PAST_A_BLOCK = (9, 17, 33, 129)  # halving an even size may never meet a remainder


def plain_settings(case: Case) -> Candidates:
    if case.settings != Settings():
        yield case.with_settings(Settings())
        yield from map(case.with_settings, case.settings.plainer())


def plain_layouts(case: Case) -> Candidates:
    if any(call.buffers for call in case.calls):
        yield case.with_calls([call.contiguous() for call in case.calls])
    for name in dict.fromkeys(name for call in case.calls for name in call.views()):
        calls = [Call(call.inputs | {name: call.array(name)}, call.buffers) for call in case.calls]
        yield with_program(case.with_calls(calls), case.program)


def plain_spellings(case: Case) -> Candidates:
    yield case.respelled(map_steps(case.program.steps, lambda step: step.replace(spelling={})))
    for step, _ in walk(case.program.steps):
        if step.spelling:
            yield with_step(case, step, step.replace(spelling={}))


def _positive_axes(step: Op, args: list[TensorType], result: TensorType) -> Op:
    if isinstance(step, glue.Shard):  # its axes are never negative
        return step
    fields, changes = vars(step), dict[str, Any]()
    ranks = {"axis": args[:1], "axes": args[:1], "axes_a": args[:1], "axes_b": args[1:], "out_axis": [result]}
    for name, types in ranks.items():
        if types and (given := fields.get(name)) is not None:  # `arange` may have no argument
            rank = types[0].rank
            changes[name] = given % rank if isinstance(given, int) else tuple(axis % rank for axis in given)
    if isinstance(step, Vmap):
        changes["in_axes"] = tuple(axis and axis % arg.rank for axis, arg in zip(step.in_axes, args, strict=True))
    return step.replace(**changes)


def _plainer_steps(step: Op, args: list[TensorType], result: TensorType) -> Iterator[Op]:
    yield _positive_axes(step, args, result)
    for name, values in _PLAIN_ATTRIBUTES.items():
        current = vars(step).get(name)
        for value in () if current is None else values[: values.index(current) if current in values else None]:
            try:
                yield step.model_validate(vars(step) | {name: value})
            except ValueError:  # such as "sum" for a binary function
                continue
    if isinstance(step, glue.Shard) and len(step.axes) > 1:
        yield from (step.replace(axes=(axis,)) for axis in step.axes)
    if isinstance(step, Keyed):
        for place, item in enumerate(step.key):
            before, after = step.key[:place], step.key[place + 1 :]
            if item in (None, "...") or isinstance(item, bool) or (item == ":" and not after):
                yield step.replace(key=before + after or ("...",))
            elif item != "@":
                yield from (step.replace(key=(*before, plain, *after)) for plain in dict.fromkeys((":", item)))
    common = {"out": step.out, "args": step.args}
    if isinstance(step, Addmm):
        yield Matmul(out=step.out, args=step.args[1:])
    elif isinstance(step, Matmul) and (step.transpose_a or step.transpose_b):
        yield Matmul(**common, spelling=step.spelling)
    elif isinstance(step, Vjp):
        yield Grad(out=step.out, args=step.args[:-1], body=step.body)
    elif isinstance(step, Jacobian):
        yield Grad(**common, body=step.body)
        yield from (kind(out=step.out, args=(*step.args, step.args[0]), body=step.body) for kind in (Vjp, Jvp))
    elif isinstance(step, Backward):
        yield Grad(**common, body=step.body)
    elif isinstance(step, Attention | EmbeddingBag):
        yield step.replace(args=step.args[:-1])
    elif isinstance(step, Cumulative):
        yield step.replace(dtype=None)
    elif isinstance(step, Jvp):
        yield Grad(out=step.out, args=step.args[:-1], body=step.body)


def plain_attributes(case: Case) -> Candidates:
    types = case.typing.types
    for step, _ in walk(case.program.steps):
        for plainer in _plainer_steps(step, [types[arg] for arg in step.args], types[step.out or step.args[0]]):
            if plainer != step:
                yield with_step(case, step, plainer) or _with_plain_indices(case, step, plainer)


def plain_lanes(case: Case) -> Candidates:
    """Pass an input to a vmap whole, or with its lanes first."""
    program = case.program
    for step in (step for step in program.steps if isinstance(step, Vmap)):
        for place, axis in enumerate(step.in_axes):
            name = step.args[place]
            if axis is None or name not in program.inputs:
                continue
            moved = [np.moveaxis(call.array(name), axis, 0) for call in case.calls]
            for new_axis, arrays in (
                (None, [array[:1].reshape(array.shape[1:]) for array in moved if len(array)]),
                (0, moved),
            ):
                if new_axis != axis and len(arrays) == len(moved):
                    changed = step.replace(in_axes=(*step.in_axes[:place], new_axis, *step.in_axes[place + 1 :]))
                    steps = tuple(changed if other is step else other for other in program.steps)
                    inputs = program.inputs | {name: program.inputs[name]._replace(shape=arrays[0].shape)}
                    yield refitted(case, program.replace(inputs=inputs, steps=steps), [{name: a} for a in arrays])


def _with_arrays(case: Case, arrays: Mapping[str, Array]) -> Case | None:
    return refitted(case, case.program, [arrays] * len(case.calls))


def _with_plain_indices(case: Case, step: Op, plainer: Op) -> Case | None:
    """Stricter bounds need indices that are not negative."""
    call, names = case.calls[0], index_inputs(case.program)
    if vars(step).get("bounds") == vars(plainer).get("bounds"):
        return None
    eased = _with_arrays(case, {name: np.abs(call.array(name)) for name in names})
    same = [other for other, _ in walk(eased.program.steps) if other == step] if eased else []
    return with_step(eased, same[0], plainer) if eased and same else None


def _retyped(case: Case, old: DType, new: DType, indices: list[str]) -> Case | None:
    def change(step: Op) -> Op:
        if isinstance(step, glue.Constant) and step.dtype == old:
            values = step.array().real.ravel()[: len(step.values)] if old in COMPLEXES else np.array(step.values)
            return step.replace(dtype=new, values=tuple(np.asarray(values, float).tolist()))
        return step.replace(dtype=new) if isinstance(step, glue.Cast | Cumulative) and step.dtype == old else step

    inputs = {
        name: type_._replace(dtype=new) if type_.dtype == old and name not in indices and type_.trues is None else type_
        for name, type_ in case.program.inputs.items()
    }
    return refitted(case, case.program.replace(inputs=inputs, steps=map_steps(case.program.steps, change)))


def plain_dtypes(case: Case) -> Candidates:
    program, indices = case.program, index_inputs(case.program)
    for dtype in sorted({type_.dtype for type_ in case.typing.types.values()} - {"float32"}):
        yield _retyped(case, dtype, "float32", indices)
        if dtype in ("int8", "int16", "uint8"):
            yield _retyped(case, dtype, "int32", indices)
    for name in indices:
        for plain in INTEGERS[: min(2, INTEGERS.index(program.inputs[name].dtype))]:
            inputs = program.inputs | {name: program.inputs[name]._replace(dtype=plain)}
            yield refitted(case, program.replace(inputs=inputs))


def with_sizes(case: Case, sizes: Mapping[int, int]) -> Case | None:
    def change(step: Op) -> Op:
        if isinstance(step, glue.Constant) and len(step.values) > 1:
            array = cropped(step.array(), resized_shape(step.shape, sizes))
            return step.replace(shape=array.shape, values=tuple(nested_lists(array.ravel())))  # type: ignore[arg-type]
        changes: dict[str, Any] = {
            name: sizes.get(n, n) for name, n in vars(step).items() if name in ("size", "count", "stop")
        }
        if isinstance(step, glue.Constant | glue.Reshape | glue.Broadcast):
            changes["shape"] = resized_shape(step.shape, sizes)
        return step.replace(**changes)

    inputs = {name: t._replace(shape=resized_shape(t.shape, sizes)) for name, t in case.program.inputs.items()}
    return refitted(case, case.program.replace(inputs=inputs, steps=map_steps(case.program.steps, change)))


def _smaller(size: int) -> list[int]:
    """Steps that find a threshold by halving."""
    steps = (
        _SMALLEST,
        3,
        *(n for n in _PAST_A_BLOCK if 2 * n < size),
        size // 2,
        size * 3 // 4,
        *([size - 1] if size <= 40 else []),
    )
    return [_SMALLEST] if size == 0 else [step for step in dict.fromkeys(steps) if _SMALLEST <= step < size]


def smaller_sizes(case: Case) -> Candidates:
    """Equal sizes change together, since the program may need them equal."""
    sizes = sorted({size for type_ in case.typing.types.values() for size in type_.shape}, reverse=True)
    yield with_sizes(case, {size: _SMALLEST for size in sizes if size > _SMALLEST})
    for size in sizes:
        yield from (with_sizes(case, {size: smaller}) for smaller in _smaller(size))


def smaller_axes(case: Case) -> Candidates:
    """One axis of one input, where nothing else depends on it."""
    program = case.program
    for name, type_ in program.inputs.items():
        for axis, size in enumerate(type_.shape):
            shapes = [without_axis(type_.shape, axis), *(with_size(type_.shape, axis, n) for n in _smaller(size)[:2])]
            for shape in shapes:
                yield refitted(case, program.replace(inputs=program.inputs | {name: type_._replace(shape=shape)}))


def lower_ranks(case: Case) -> Candidates:
    """Drop the first or last axis of every input that has it at the same size."""
    program = case.program

    def shifted(step: Op) -> Op:
        if isinstance(step, Keyed) and step.key[:1] == (":",) and len(step.key) > 1:
            return step.replace(key=step.key[1:])
        return step.replace(axis=axis - 1) if (axis := vars(step).get("axis") or 0) > 0 else step

    for axis in (0, -1):
        for size in dict.fromkeys(type_.shape[axis] for type_ in program.inputs.values() if type_.rank > 1):
            inputs = {
                name: t._replace(shape=without_axis(t.shape, axis)) if t.rank > 1 and t.shape[axis] == size else t
                for name, t in program.inputs.items()
            }
            steps = map_steps(program.steps, shifted) if axis == 0 else program.steps
            yield refitted(case, program.replace(inputs=inputs, steps=steps))


def plain_data(case: Case) -> Candidates:
    program, indices = case.program, index_inputs(case.program)
    for name, view in case.calls[0].views().items():
        type_ = program.inputs[name]
        if name not in indices and type_.trues is None:
            buffer = counting(TensorType(type_.dtype, case.calls[0].buffers[view.buffer].shape))
            first = Call(case.calls[0].inputs, case.calls[0].buffers | {view.buffer: buffer})
            yield with_program(case.with_calls([first, *case.calls[1:]]), program)
    if any(case.program_for(call) is not program for call in case.calls):
        return
    plain = {
        name: counting(type_) - 1 if name in indices else counting(type_)
        for name, type_ in program.inputs.items()
        if type_.trues is None and not any(name in call.views() for call in case.calls)
    }
    yield _with_arrays(case, plain)
    yield from (_with_arrays(case, {name: array}) for name, array in plain.items())


def without_special_values(case: Case) -> Candidates:
    """NaN and infinity have different bugs, and data that was drawn with one mostly has the other too."""
    floats = [name for name, type_ in case.program.inputs.items() if type_.dtype in FLOATS]
    for is_special in (np.isnan, np.isinf):
        calls = []
        for call in case.calls:
            arrays = {name: call.array(name) for name in floats if name not in call.views()}
            plain = {name: np.where(is_special(a), np.ones_like(a), a) for name, a in arrays.items()}
            calls.append(Call(call.inputs | plain, call.buffers))
        yield refitted(case.with_calls(calls), case.program)
