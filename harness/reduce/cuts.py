"""Edits that remove calls and operations. Each yields candidates, the boldest first; None stands for an invalid one."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from harness.reduce.refit import converted, fresh_names, refitted, tidied
from oracles.case import Case
from oracles.dtypes import Array
from oracles.errors import InvalidCaseError
from oracles.ops import glue
from oracles.ops.base import Op
from oracles.ops.gather import Index
from oracles.ops.loops import Carrying, Loop, Scan
from oracles.ops.transform import Transform, Vmap
from oracles.program import walk
from oracles.reference import Estimate, expectation
from oracles.rewrite import map_steps, pruned, renamed_steps, with_program
from oracles.tensor_type import TensorType

Candidates = Iterator[Case | None]


def sliced_to(case: Case, names: Sequence[str]) -> Case:
    """Only what these outputs, inputs or buffers depend on."""
    program, memory = case.program, case.typing.memory
    outputs = [name for name in names if name in program.outputs]
    shared = {name for call in case.calls for name in call.views()}
    watched = [name for name in program.inputs if name in names or name in shared]
    sliced = pruned(program, memory, outputs, watched)
    if not sliced.steps or not (outputs or memory.written.intersection(watched)):
        return case
    return with_program(case, sliced)


def fewer_calls(case: Case) -> Candidates:
    calls = case.calls
    if len(calls) > 1:
        yield Case(case.program_for(calls[-1]), calls[-1:], case.settings)
        yield case.with_calls(calls[:1])
    if len(calls) > 2:
        yield case.with_calls((calls[0], calls[-1]))
        yield from (case.with_calls(calls[:place] + calls[place + 1 :]) for place in range(1, len(calls)))


def rewritten(steps: Sequence[Op], old: Op, change: Callable[[Op], Sequence[Op]]) -> tuple[Op, ...]:
    """`steps` with `old`, at any depth, replaced by what `change` makes of it."""
    result: list[Op] = []
    for step in steps:
        if step is old:
            result += change(step)
        elif isinstance(step, Transform):
            result.append(step.replace(body=step.body.replace(steps=rewritten(step.body.steps, old, change))))
        else:
            result.append(step)
    return tuple(result)


def with_step(case: Case, old: Op, *new: Op) -> Case | None:
    return refitted(case, case.program.replace(steps=rewritten(case.program.steps, old, lambda _: new)))


def earlier_ends(case: Case) -> Candidates:
    """Stop at an earlier value. The first one that still fails is the first wrong value."""
    program = case.program
    for place, step in enumerate(program.steps):
        if not isinstance(step, glue.Constant):
            roots = case.typing.memory.roots[step.out or step.args[0]]
            outputs = (step.out,) if step.out else tuple(roots - program.inputs.keys())
            try:
                ended = tidied(
                    program.replace(steps=program.steps[: place + 1], outputs=outputs), () if step.out else None
                )
            except InvalidCaseError:
                continue
            if ended != program:
                yield refitted(case, ended)
    if len(program.outputs) > 1 or (program.outputs and case.typing.memory.written):
        for name in program.outputs:
            yield refitted(case, program.replace(outputs=tuple(other for other in program.outputs if other != name)))


def earlier_results(case: Case) -> Candidates:
    """Let a body return one of its earlier values."""
    for step, _ in walk(case.program.steps):
        if isinstance(step, Transform):
            for inner in step.body.steps:
                if inner.out != step.body.result and not isinstance(inner, glue.Constant):
                    yield with_step(case, step, step.replace(body=step.body.replace(result=inner.out)))


def _results_by_step(case: Case) -> list[dict[int, list[Array]]]:
    """For each call, what each step gave in each lane."""
    recorded = []
    for call in case.calls:
        results: dict[int, list[Array]] = defaultdict(list)

        def observe(
            step: Op, args: Sequence[Estimate], result: Estimate, results: dict[int, list[Array]] = results
        ) -> None:
            results[id(step)].append(result.value)

        expectation(case, call, observe)
        recorded.append(results)
    return recorded


def _varies_with(name: str, steps: Sequence[Op], params: set[str]) -> bool:
    varying = set(params)
    for step in steps:
        if step.out and not varying.isdisjoint(step.args):
            varying.add(step.out)
    return name in varying


def _as_input(case: Case, step: Op, around: Sequence[Transform], lanes: Sequence[Sequence[Array]]) -> Case | None:
    """Feed the result of `step` in from outside, through a new parameter of each body around it."""
    names, types = fresh_names(case.program), case.typing.types
    name, type_ = step.out or "", types[step.out or ""]
    old, new = step, tuple[Op, ...]()
    for outer in reversed(around):
        body, source = outer.body, next(names)
        steps = tuple(each for inner in body.steps for each in (new if inner is old else (inner,)))
        if isinstance(outer, Vmap):
            mapped = {param for param, axis in zip(body.params, outer.in_axes, strict=True) if axis is not None}
            varies = _varies_with(old.out or "", body.steps, mapped)
            if varies:
                type_ = TensorType(type_.dtype, (types[outer.out or ""].shape[outer.out_axis], *type_.shape))
            changed: Op = outer.replace(in_axes=(0 if varies else None, *outer.in_axes))
            place = 0
        elif isinstance(outer, Carrying):
            changed, place = outer, 1
        else:
            # What depended on the differentiated argument takes its place.
            differentiated = type_.dtype == types[body.params[0]].dtype
            changed, place = (
                outer,
                int(not (differentiated and _varies_with(old.out or "", body.steps, {body.params[0]}))),
            )
        params = (*body.params[:place], name, *body.params[place:])
        args = (*outer.args[:place], source, *outer.args[place:])
        old, new = outer, (changed.replace(args=args, body=body.replace(params=params, steps=steps)),)
        name = source
    steps = rewritten(case.program.steps, old, lambda _: new)
    outputs = tuple(output for output in case.program.outputs if output != name)
    program = case.program.replace(inputs={**case.program.inputs, name: type_}, steps=steps, outputs=outputs)
    arrays = [np.resize(np.array(each) if len(each) else np.ones(1), type_.shape) for each in lanes]
    return refitted(case, program, [{name: converted(array, type_.dtype)} for array in arrays])


def values_as_inputs(case: Case) -> Candidates:
    """Turn an intermediate value into an input, which drops all that it came from."""
    recorded = _results_by_step(case)
    placed = [(step, around) for step, around in walk(case.program.steps) if step.out][::-1]
    for step, around in sorted(placed, key=lambda pair: (isinstance(pair[0], glue.Constant), len(pair[1]))):
        if not (isinstance(step, glue.Constant) and not step.shape):  # a plain number reads better than an input
            yield _as_input(case, step, around, [results[id(step)] for results in recorded])


def _substituted(case: Case, step: Op, replacement: Sequence[Op], new_name: str) -> Case | None:
    """Put `replacement` in place of `step`, and use `new_name` for its result."""

    def rename(name: str) -> str:
        return new_name if name == step.out else name

    program = case.program
    steps = renamed_steps(rewritten(program.steps, step, lambda _: replacement), rename)
    outputs = tuple(dict.fromkeys(rename(name) for name in program.outputs if rename(name) not in program.inputs))
    return refitted(case, program.replace(steps=steps, outputs=outputs))


def bypasses(case: Case) -> Candidates:
    """Leave out a step: its users take one of its arguments."""
    for step, _ in reversed(list(walk(case.program.steps))):
        if step.out is None:
            yield with_step(case, step)
        else:
            dtype = case.typing.types[step.out].dtype
            for arg in dict.fromkeys(arg for arg in step.args if case.typing.types[arg].dtype == dtype):
                yield _substituted(case, step, (), arg)


def _one_turn(case: Case, step: Loop | Scan, name: str, turn: int) -> Op:
    if isinstance(step, Scan):
        return Index(out=name, args=step.args[-1:], key=(turn,))
    return glue.Constant(
        out=name, dtype=case.typing.types[name].dtype, values=(step.indices[turn % len(step.indices)],)
    )


def unwrapped(case: Case) -> Candidates:
    """Run a body once, without its vmap, loop or derivative."""
    for lane, (step, _) in itertools.product((0, -1, 1), walk(case.program.steps)):
        if not isinstance(step, Transform):
            continue
        passed, slices = dict(zip(step.body.params, step.args, strict=False)), list[Op]()
        if isinstance(step, Vmap):
            for param, arg, axis in zip(step.body.params, step.args, step.in_axes, strict=True):
                if axis is not None:
                    slices.append(
                        Index(out=param, args=(arg,), key=(*[":"] * (axis % case.typing.types[arg].rank), lane))
                    )
                    del passed[param]
        elif isinstance(step, Loop | Scan):
            param = step.body.params[-1]
            slices.append(_one_turn(case, step, param, lane))
            del passed[param]
        steps = renamed_steps(step.body.steps, lambda name, passed=passed: passed.get(name, name))  # type: ignore[misc]
        yield _substituted(case, step, (*slices, *steps), passed.get(step.body.result, step.body.result))


def out_of_place(case: Case) -> Candidates:
    """Write into a new tensor, which later steps then use."""
    program = case.program
    for place, step in enumerate(program.steps):
        if step.out is None:
            old, new = step.args[0], next(fresh_names(program))

            def moved(later: Op, old: str = old, new: str = new) -> Op:
                return later.replace(args=tuple(new if arg == old else arg for arg in later.args))

            steps = (*program.steps[:place], step.replace(out=new), *map_steps(program.steps[place + 1 :], moved))
            outputs = [new if name == old else name for name in program.outputs] + [new] * (old in program.inputs)
            yield refitted(case, program.replace(steps=steps, outputs=tuple(dict.fromkeys(outputs))))
