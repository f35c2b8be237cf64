"""Rewrites of whole programs and cases: dropping dead steps, renaming, resizing and packing."""

from collections.abc import Callable, Collection, Mapping, Sequence

from oracles.case import Call, Case, View
from oracles.memory import Memory
from oracles.ops.base import Op
from oracles.ops.transform import Body, Transform, Vmap
from oracles.program import Program
from oracles.tensor_type import Shape


def _without_unused_params(step: Transform) -> Transform:
    steps, used = _live_steps(step.body.steps, {step.body.result})
    kept = sorted(step.needed([place for place, name in enumerate(step.body.params) if name in used]))
    if isinstance(step, Vmap):
        step = step.replace(in_axes=tuple(step.in_axes[place] for place in kept))
    body = Body(params=tuple(step.body.params[place] for place in kept), steps=steps, result=step.body.result)
    return step.replace(body=body, args=(*(step.args[place] for place in kept), *step.args[len(step.body.params) :]))


def _live_steps(
    steps: Sequence[Op], wanted: set[str], memory: Memory | None = None, watched: Collection[str] = ()
) -> tuple[tuple[Op, ...], set[str]]:
    live = []
    for step in reversed(steps):
        if step.out in wanted or (
            step.out is None and memory and any(memory.shared(step.args[0], name) for name in (*wanted, *watched))
        ):
            live.append(_without_unused_params(step) if isinstance(step, Transform) else step)
            wanted.update(live[-1].args)
    return tuple(reversed(live)), wanted


def pruned(program: Program, memory: Memory, outputs: Sequence[str], watched: Collection[str]) -> Program:
    """Only what `outputs`, and the final state of the `watched` inputs, depend on."""
    steps, used = _live_steps(program.steps, set(outputs), memory, watched)
    inputs = {name: type_ for name, type_ in program.inputs.items() if name in used}
    return program.replace(inputs=inputs, steps=steps, outputs=tuple(outputs))


def with_program(case: Case, program: Program) -> Case:
    """`case` with another program, whose inputs are among the old ones."""
    calls = []
    for call in case.calls:
        inputs = {name: call.inputs[name] for name in program.inputs}
        viewed = {given.buffer for given in inputs.values() if isinstance(given, View)}
        calls.append(Call(inputs, {name: buffer for name, buffer in call.buffers.items() if name in viewed}))
    return Case(program, tuple(calls), case.settings)


def map_steps(steps: Sequence[Op], change: Callable[[Op], Op]) -> tuple[Op, ...]:
    """Apply `change` to every step, inner ones first."""
    return tuple(
        change(
            step.replace(body=step.body.replace(steps=map_steps(step.body.steps, change)))
            if isinstance(step, Transform)
            else step
        )
        for step in steps
    )


def renamed_steps(steps: Sequence[Op], rename: Callable[[str], str]) -> tuple[Op, ...]:
    def change(step: Op) -> Op:
        step = step.replace(out=step.out and rename(step.out), args=tuple(map(rename, step.args)))
        if isinstance(step, Transform):
            body = step.body
            return step.replace(body=body.replace(params=tuple(map(rename, body.params)), result=rename(body.result)))
        return step

    return map_steps(steps, change)


def renamed(case: Case, rename: Callable[[str], str]) -> Case:
    """Give every value and buffer another name."""
    old = case.program
    inputs = {rename(name): type_ for name, type_ in old.inputs.items()}
    program = old.replace(
        inputs=inputs, steps=renamed_steps(old.steps, rename), outputs=tuple(map(rename, old.outputs))
    )
    calls = tuple(
        Call(
            {
                rename(name): given._replace(buffer=rename(given.buffer)) if isinstance(given, View) else given
                for name, given in call.inputs.items()
            },
            {rename(name): buffer for name, buffer in call.buffers.items()},
        )
        for call in case.calls
    )
    return Case(program, calls, case.settings, case.note)


def packed_name(member: int, name: str) -> str:
    return f"p{member}_{name}"


def packed(cases: Sequence[Case]) -> Case:
    """Independent cases as one program, under the first one's settings. A case with fewer calls repeats its last."""
    members = [
        renamed(case, lambda name, member=member: packed_name(member, name))  # type: ignore[misc]
        for member, case in enumerate(cases)
    ]
    program = members[0].program.replace(
        inputs={name: type_ for member in members for name, type_ in member.program.inputs.items()},
        steps=tuple(step for member in members for step in member.program.steps),
        outputs=tuple(name for member in members for name in member.program.outputs),
    )
    calls = []
    for number in range(max(len(member.calls) for member in members)):
        parts = [member.calls[min(number, len(member.calls) - 1)] for member in members]
        inputs = {name: given for part in parts for name, given in part.inputs.items()}
        calls.append(Call(inputs, {name: buffer for part in parts for name, buffer in part.buffers.items()}))
    return Case(program, tuple(calls), cases[0].settings)


def resized_shape(shape: Shape, sizes: Mapping[int, int]) -> Shape:
    return tuple(sizes.get(size, size) for size in shape)
