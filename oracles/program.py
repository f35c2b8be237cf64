"""A program: typed inputs, steps and outputs. Every name in it is unique, inside bodies too."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

from oracles.dtypes import INTEGERS
from oracles.ops.base import Family, Frozen, Name, Op
from oracles.ops.transform import Step, Transform
from oracles.tensor_type import TensorType, parse_type

TypeText = Annotated[TensorType, PlainValidator(parse_type), PlainSerializer(str)]


class Program(Frozen):
    inputs: dict[Name, TypeText]
    steps: tuple[Step, ...]
    outputs: tuple[Name, ...] = ()

    def operations(self) -> list[Op]:
        """Every step but the constants, inside bodies too."""
        return [step for step, _ in walk(self.steps) if step.op != "constant"]

    def families(self) -> set[Family]:
        return {step.family for step in self.operations() if step.family}


def walk(steps: Sequence[Op], around: tuple[Transform, ...] = ()) -> Iterator[tuple[Op, tuple[Transform, ...]]]:
    """Each step with the transforms around it, outermost first."""
    for step in steps:
        yield step, around
        if isinstance(step, Transform):
            yield from walk(step.body.steps, (*around, step))


def index_inputs(program: Program) -> list[str]:
    """The integer inputs that serve as indices, directly or through a view or a body's parameter."""
    indices: set[str] = set()

    def visit(steps: Sequence[Op]) -> None:
        for step in reversed(steps):
            if isinstance(step, Transform):
                visit(step.body.steps)
                indices.update(arg for arg, param in zip(step.args, step.body.params, strict=False) if param in indices)
            elif step.family in ("gather", "update") and step.op not in ("where", "masked_fill"):
                indices.update(step.args[1:] if step.family == "gather" or step.op == "segment" else step.args[1:-1])
            elif step.out in indices:
                indices.update(step.args)

    visit(program.steps)
    return [name for name, type_ in program.inputs.items() if name in indices and type_.dtype in INTEGERS]
