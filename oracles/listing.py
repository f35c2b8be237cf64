"""A program as text for people, in no framework's spelling."""

from collections.abc import Mapping, Sequence

from oracles.case import Case
from oracles.ops.addressing import Keyed
from oracles.ops.base import Op
from oracles.ops.keys import Key
from oracles.ops.transform import Transform
from oracles.tensor_type import TensorType


def key_text(key: Key, indices: Sequence[str]) -> str:
    """The text between the brackets, with `indices` in place of each "@"."""
    remaining = iter(indices)
    return ", ".join(next(remaining) if item == "@" else str(item) for item in key) or "()"


def step_text(step: Op) -> str:
    attributes = step.model_dump(mode="json", exclude_defaults=True, exclude={"out", "args", "spelling", "body", "key"})
    args = list(step.args)
    if isinstance(step, Keyed):
        count = step.key.count("@")
        args[: count + 1] = [f"{args[0]}[{key_text(step.key, args[1:])}]"]
    name = attributes.pop("fn", step.op)
    call = f"{name}({', '.join([*args, *(f'{key}={value!s:.60}' for key, value in attributes.items())])})"
    return f"{step.out} = {call}" if step.out else f"in place: {call}"


def _lines(steps: Sequence[Op], types: Mapping[str, TensorType], indent: str) -> list[str]:
    lines = []
    for step in steps:
        notes = [str(types[step.out])] if step.out else []
        notes += [f"{framework}: {name}" for framework, name in step.spelling.items()]
        lines.append(f"{indent}{step_text(step)}" + (f"  # {'; '.join(notes)}" if notes else ""))
        if isinstance(step, Transform):
            lines.append(f"{indent}    given {', '.join(f'{name}: {types[name]}' for name in step.body.params)}")
            lines += [*_lines(step.body.steps, types, indent + "    "), f"{indent}    return {step.body.result}"]
    return lines


def listing(case: Case) -> str:
    program = case.program
    lines = [f"{name}: {type_}" for name, type_ in program.inputs.items()]
    lines += _lines(program.steps, case.typing.types, "")
    return "\n".join([*lines, f"return {', '.join(program.outputs)}".rstrip()])
