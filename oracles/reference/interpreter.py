"""Run a case in the reference."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from oracles.case import Call, Case, View
from oracles.dtypes import COMPLEXES, Array
from oracles.errors import InvalidCaseError, require
from oracles.ops.base import Op
from oracles.ops.glue import Reinterpret
from oracles.ops.misuse import Misuse
from oracles.ops.transform import Body, Transform
from oracles.ops.update import Assign
from oracles.reference.addressing import addressed_positions, certain
from oracles.reference.bits import with_dtype
from oracles.reference.estimate import Estimate, exact, positions_of
from oracles.reference.grouped import read
from oracles.reference.rules import RULES, Args
from oracles.reference.transform import transformed
from oracles.reference.update import combined
from oracles.validate import Typing

# Sees each step with its arguments and result; a step in a body is seen once a lane.
Observer = Callable[[Op, Args, Estimate], None]


@dataclass
class Expectation:
    """What one call must give."""

    typing: Typing
    outputs: dict[str, Estimate] = field(default_factory=dict)
    after: dict[str, Estimate] = field(default_factory=dict)  # inputs and buffers, once the call has returned
    raises: bool = False


class _Machine:
    def __init__(self, typing: Typing, observe: Observer | None) -> None:
        self.typing, self.observe = typing, observe
        self.cells: dict[str, Estimate] = {}
        # The value that a view looks at, and where. One that has no positions reads its bits as another dtype.
        self.views: dict[str, tuple[str, Array | None]] = {}

    def load(self, name: str) -> Estimate:
        if name not in self.views:
            return self.cells[name]
        base, positions = self.views[name]
        x = self.load(base)
        return with_dtype(x, self.typing.types[name].dtype) if positions is None else read(x, positions)

    def store(self, name: str, x: Estimate) -> None:
        if name not in self.views:
            self.cells[name] = x
            return
        base, positions = self.views[name]
        if positions is None:
            self.store(base, with_dtype(x, self.typing.types[base].dtype))
        else:
            self.store(base, combined(self.load(base), positions, x, "set", include_self=True))

    def place(self, name: str) -> tuple[str, Array]:
        """The cell that holds it, and its elements there. The parts of a complex number count as one."""
        if name not in self.views:
            return name, positions_of(self.cells[name].shape)
        base, positions = self.views[name]
        cell, places = self.place(base)
        if positions is not None:
            return cell, np.asarray(places.ravel()[positions])
        return cell, np.stack([places, places], -1) if self.typing.types[base].dtype in COMPLEXES else places

    def check_disjoint(self, step: Assign) -> None:
        (cell, places), (other, taken) = map(self.place, step.args)
        region = places.ravel()[addressed_positions(step, places.shape, ())]
        require(
            cell != other or not np.isin(region, taken).any(), "`disjoint` is set, but the values are in the region"
        )

    def execute(self, step: Op) -> None:
        args = [self.load(name) for name in step.args]
        result = self.apply(step, args)
        if step.out is None:
            if isinstance(step, Assign) and step.disjoint:
                self.check_disjoint(step)
            self.store(step.args[0], result)
        elif not self.typing.memory.written or step.aliasing([arg.type for arg in args]) != "view":
            self.cells[step.out] = result
        elif isinstance(step, Reinterpret):
            self.views[step.out] = step.args[0], None
        else:
            positions = RULES[step.op](step, [exact("int64", positions_of(args[0].shape)), *args[1:]])
            self.views[step.out] = step.args[0], positions.value

    def apply(self, step: Op, args: Args) -> Estimate:
        try:
            if isinstance(step, Transform):
                assert step.out
                result = transformed(step, args, lambda given: self.call(step.body, given), self.typing.types[step.out])
            else:
                result = RULES[step.op](step, args)
        except InvalidCaseError as error:
            raise InvalidCaseError(f"{step.op} of {', '.join(step.args)}: {error}") from None
        if self.observe:
            self.observe(step, args, result)
        return result

    def call(self, body: Body, args: Args) -> Estimate:
        values = dict(zip(body.params, args, strict=True))
        for step in body.steps:
            values[step.out or ""] = self.apply(step, [values[name] for name in step.args])
        return values[body.result]


def _check_mistake(step: Misuse, x: Estimate, y: Estimate) -> None:
    if step.mistake in ("read", "write"):
        rows = x.shape[0]
        require(((certain(y) < -rows) | (y.value >= rows)).any(), "misuse: every index is in range")


def expectation(case: Case, call: Call, observe: Observer | None = None) -> Expectation:
    typing, program = case.typing_for(call), case.program
    machine = _Machine(typing, observe)
    for name, given in call.inputs.items():
        dtype = program.inputs[name].dtype
        if isinstance(given, View):
            positions = given.positions()
            if given.buffer in typing.memory.written:
                require(np.unique(positions).size == positions.size, f"{name} overlaps itself, in a written buffer")
            machine.cells[given.buffer] = exact(dtype, call.buffers[given.buffer])
            machine.views[name] = given.buffer, positions
        else:
            machine.cells[name] = exact(dtype, given)
    with np.errstate(all="ignore"):
        for step in program.steps:
            if isinstance(step, Misuse):
                _check_mistake(step, *map(machine.load, step.args))
                return Expectation(typing, raises=True)
            machine.execute(step)
        outputs = {name: machine.load(name) for name in program.outputs}
    return Expectation(typing, outputs, {name: machine.load(name) for name in (*call.inputs, *call.buffers)})


def expectations(case: Case) -> list[Expectation]:
    """What each call must give. Raises InvalidCaseError when the data breaks a rule, such as an index's range."""
    results = []
    for number, call in enumerate(case.calls):
        try:
            results.append(expectation(case, call))
        except InvalidCaseError as error:
            raise InvalidCaseError(f"calls[{number}]: {error}") from None
    return results
