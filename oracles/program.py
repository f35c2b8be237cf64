"""A program: typed inputs, steps and outputs. Every name in it is unique, inside bodies too."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import PlainSerializer, PlainValidator

from oracles.dtypes import INTEGERS
from oracles.ops import PARSED_STEP
from oracles.ops.base import Family, Frozen, Name, Op
from oracles.ops.layout import EmbeddingBag, SpanFill, SpanSum
from oracles.ops.transform import Derivative, Transform
from oracles.tensor_type import TensorType, parse_type

if TYPE_CHECKING:
    Step = Op
else:
    Step = PARSED_STEP["Step"]

TypeText = Annotated[TensorType, PlainValidator(parse_type), PlainSerializer(str)]


class Program(Frozen):
    inputs: dict[Name, TypeText]
    steps: tuple[Step, ...]
    outputs: tuple[Name, ...] = ()

    def operations(self) -> list[Op]:
        """Every step but the constants, inside bodies too."""
        return [step for step, _ in walk(self.steps) if step.op != "constant"]

    def families(self) -> set[Family]:
        families = {step.family for step in self.operations() if step.family}
        if any(isinstance(step, Derivative) and derivatives_in(around) for step, around in walk(self.steps)):
            families.add("training")
        return families


def derivatives_in(around: Sequence[Transform]) -> int:
    return sum(isinstance(outer, Derivative) for outer in around)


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
            elif isinstance(step, EmbeddingBag | SpanFill | SpanSum):
                indices.update(step.args[1:3])
            elif step.out in indices and step.family != "order":
                indices.update(step.args)

    visit(program.steps)
    return [name for name, type_ in program.inputs.items() if name in indices and type_.dtype in INTEGERS]
