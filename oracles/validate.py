"""Type a program, and check its use of memory and its size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from oracles import caps
from oracles.errors import InvalidCaseError, require
from oracles.memory import Memory
from oracles.ops.base import MayView, Op
from oracles.ops.glue import Reinterpret
from oracles.ops.loops import Scan
from oracles.ops.misuse import Misuse
from oracles.ops.transform import Backward, Derivative, Transform, Vmap
from oracles.ops.update import Write
from oracles.program import Program, derivatives_in
from oracles.tensor_type import TensorType


@dataclass
class Typing:
    types: dict[str, TensorType] = field(default_factory=dict)
    memory: Memory = field(default_factory=Memory)
    steps: int = 0
    evaluations: int = 0
    elements: int = 0
    reads: int = 0
    products: int = 0

    def define(self, name: str, type_: TensorType) -> None:
        require(name not in self.types, f"the name {name} is used twice")
        if type_.rank > caps.MAX_RANK:
            raise InvalidCaseError(f"{name} has more than {caps.MAX_RANK} axes")
        # An empty value counts by its other axes, since index grids span those.
        extent = math.prod(size or 1 for size in type_.shape)
        if extent > caps.MAX_ELEMENTS:
            raise InvalidCaseError(f"{name} has more than {caps.MAX_ELEMENTS} elements")
        self.types[name] = type_
        self.elements += extent

    def check_steps(self, steps: Sequence[Op], visible: set[str], around: tuple[Transform, ...]) -> None:
        for number, step in enumerate(steps):
            try:
                require(not isinstance(step, Misuse) or (step is steps[-1] and not around), "must be the last step")
                self._check_step(step, visible, around)
            except InvalidCaseError as error:
                raise InvalidCaseError(f"steps[{number}] ({step.op}): {error}") from None

    def _check_step(self, step: Op, visible: set[str], around: tuple[Transform, ...]) -> None:
        _check_defined(step.args, visible)
        if step.arity not in (None, len(step.args)):
            raise InvalidCaseError(f"takes {step.arity} arguments, not {len(step.args)}")
        args = [self.types[name] for name in step.args]
        if self.memory.written and not around:
            args = [self._as_it_is_now(name, type_) for name, type_ in zip(step.args, args, strict=True)]
        result = self._check_transform(step, args, around) if isinstance(step, Transform) else step.result(args)
        if isinstance(step, Write):
            self.define(f"the region of step {self.steps}", TensorType("int64", step.region(args[0], args[1:-1])))
        if getattr(step, "bounds", None) == "drop":
            # The reference gives dropped indices one more slice on each axis to land in.
            padded = math.prod(size + 1 for size in args[0].shape)
            require(padded <= caps.MAX_TOTAL_ELEMENTS, "too large for `bounds` 'drop'; remove the axes of size 1")
        if step.out is None:
            require(step.can_write_in_place, "needs `out`")
            require(not around, "a body cannot write in place; give the step an `out`")
        else:
            self.define(step.out, result)
            visible.add(step.out)
        if around:
            views = isinstance(step, Reinterpret) or (isinstance(step, MayView) and step.view)
            require(not views, "this view cannot stand in a body")
        else:
            self.memory.take(step, args)
        self.steps += 1
        self.evaluations += 1
        self.products += step.products(args)
        for arg in args:
            self.reads += math.prod(arg.shape)
        require(self.steps <= caps.MAX_STEPS, f"more than {caps.MAX_STEPS} steps")

    def _as_it_is_now(self, name: str, type_: TensorType) -> TensorType:
        """A mask loses its count of True once its memory is written."""
        if type_.trues is None or self.memory.written.isdisjoint(self.memory.roots[name]):
            return type_
        return type_._replace(trues=None)

    def _check_transform(self, step: Transform, args: list[TensorType], around: tuple[Transform, ...]) -> TensorType:
        require(len(around) < caps.MAX_NESTING, f"bodies nest more than {caps.MAX_NESTING} deep")
        require(not isinstance(step, Derivative) or derivatives_in(around) < 2, "derivatives nest only two deep")
        require(not (isinstance(step, Backward) and around), "cannot stand in a body")
        parameters, body = step.parameters(args), step.body
        require(len(parameters) == len(body.params), f"the body needs {len(parameters)} params")
        evaluations, reads, products = self.evaluations, self.reads, self.products
        for name, type_ in zip(body.params, parameters, strict=True):
            self.define(name, type_)
        elements, visible = self.elements, set(body.params)
        self.check_steps(body.steps, visible, (*around, step))
        _check_defined((body.result,), visible)
        returned = self.types[body.result]
        result = step.outcome(args, returned)
        repeats = step.repeats(args, returned)
        self.evaluations = evaluations + (self.evaluations - evaluations + 1) * repeats
        self.elements = elements + (self.elements - elements) * repeats
        self.reads = reads + (self.reads - reads) * repeats
        self.products = products + (self.products - products) * repeats
        if isinstance(step, Vmap | Scan) and derivatives_in(around):
            # Each lane's part of the derivative is as large as the whole batch.
            self.elements += repeats * (result.size + sum(arg.size for arg in args))
        return result


def _check_defined(names: Sequence[str], visible: set[str]) -> None:
    for name in names:
        if name not in visible:
            raise InvalidCaseError(f"{name} is not defined here")


def _check_backward(step: Backward, program: Program, memory: Memory) -> None:
    """Its parameter becomes a leaf before the program starts, and its gradient exists only afterwards."""
    parameter, uses = step.args[0], [name for other in program.steps for name in other.args]
    private = parameter in program.inputs and uses.count(parameter) == 1 and parameter not in program.outputs
    unwritten = memory.written.isdisjoint(memory.roots[parameter])
    require(private and unwritten, f"backward: {parameter} must be an input that nothing else uses or writes")
    require(
        step.out in program.outputs and step.out not in uses, f"backward: {step.out} must be an output, and no more"
    )


def validate(program: Program, buffers: Mapping[str, str] | None = None) -> Typing:
    """The type of every value, or InvalidCaseError. `buffers` names the buffer of each input that is a view."""
    typing = Typing()
    for name, type_ in program.inputs.items():
        typing.define(name, type_)
        typing.memory.receive(name, buffers.get(name) if buffers else None)
    visible = set(program.inputs)
    typing.check_steps(program.steps, visible, ())
    _check_defined(program.outputs, visible)
    require(len(set(program.outputs)) == len(program.outputs), "an output is named twice")
    require(program.outputs or typing.memory.written, "the program has no outputs and writes to no input")
    typing.memory.check_readable(program.outputs)
    for step in program.steps:
        if isinstance(step, Backward):
            _check_backward(step, program, typing.memory)
    require(typing.evaluations <= caps.MAX_EVALUATIONS, f"more than {caps.MAX_EVALUATIONS} steps over all lanes")
    require(typing.elements <= caps.MAX_TOTAL_ELEMENTS, f"more than {caps.MAX_TOTAL_ELEMENTS} elements in all")
    require(typing.reads <= caps.MAX_READS, f"the steps read more than {caps.MAX_READS} elements in all")
    require(typing.products <= caps.MAX_PRODUCTS, f"more than {caps.MAX_PRODUCTS} products in all")
    return typing
