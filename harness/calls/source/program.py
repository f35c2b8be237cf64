"""A user's function as straight-line statements, and the edits that leave it a valid function."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from oracles.dtypes import Array
from oracles.function_case import Gradient

VARIABLE = re.compile(r"\bv_\d+_\b")
INTEGER = re.compile(r"(?<![\w.'])(?<!e[-+])\d+(?![\w.'])")
_ORDER = -1  # among a statement's `writes`: it writes nothing, but what comes before it is compiled apart


class Place(NamedTuple):
    file: str
    line: int


@dataclass(frozen=True)
class Statement:
    target: str  # a variable, a tuple of them, or nothing
    code: str
    call: str = ""  # the name of the function or the operator
    writes: tuple[int, ...] = ()  # memories
    within: tuple[str, ...] = ()  # the contexts that are open
    place: tuple[Place, ...] = ()  # the innermost first
    # It defines an inner function.
    parameters: tuple[str, ...] = ()
    body: tuple["Statement", ...] | None = None
    flaw: str = ""  # why that could not be recorded
    number: int = 0  # its identity through all edits

    @cached_property
    def defines(self) -> list[str]:
        return VARIABLE.findall(self.target)

    @cached_property
    def reads(self) -> list[str]:
        inner = {*self.parameters, *(variable for each in self.body or () for variable in each.defines)}
        read = [*VARIABLE.findall(self.code), *self.within, *(name for each in self.body or () for name in each.reads)]
        return [variable for variable in dict.fromkeys(read) if variable not in inner]

    def replaced(self, variables: Mapping[str, str]) -> "Statement":
        code = VARIABLE.sub(lambda found: variables.get(found[0], found[0]), self.code)
        return replace(self, code=code, body=self.body and tuple(each.replaced(variables) for each in self.body))


def walk(statements: Iterable[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        yield from walk(statement.body or ())


@dataclass(frozen=True, eq=False)
class Data:
    """A tensor that the function is given in one call."""

    dtype: str
    values: Array
    marked: bool = False  # it requires a gradient
    strides: tuple[int, ...] | None = None  # None: it is contiguous
    offset: int = 0
    buffer: int | None = None  # inputs with one number lie in one storage
    is_drawn: bool = False  # other numbers in the range of these will do


@dataclass(frozen=True)
class Value:
    name: str  # the user's, if it had one
    origin: Literal["computed", "argument", "captured", "parameter"]
    memory: int
    dtype: str = ""  # empty if it is no tensor
    shape: tuple[int, ...] = ()
    data: tuple[Data, ...] = ()  # for each call; without it, it cannot be an input
    is_variable: bool = False  # TensorFlow's
    keyword: str = ""  # of an inner function's parameter


@dataclass(frozen=True)
class Program:
    framework: str
    statements: tuple[Statement, ...]
    results: tuple[str, ...]
    values: Mapping[str, Value]
    gradients: tuple[Gradient, ...]  # of each call; the last is judged
    needs: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)  # as `recording/hooks.py` has them
    captures: bool = False  # what the user's function captured is a constant here too, and no argument

    @cached_property
    def inputs(self) -> list[str]:
        defined = {variable for statement in self.statements for variable in statement.defines}
        read = dict.fromkeys([*(variable for each in self.statements for variable in each.reads), *self.results])
        return [variable for variable in read if variable not in defined]

    @property
    def constants(self) -> list[str]:
        return [each for each in self.inputs if self.captures and self.values[each].origin == "captured"]

    @property
    def arguments(self) -> list[str]:
        return [each for each in self.inputs if each not in self.constants]

    def _is_an_operation(self, statement: Statement) -> bool:
        return bool(statement.writes) or any(self.values[each].dtype for each in statement.defines)

    @cached_property
    def operations(self) -> list[int]:
        """The statements that can be cut. The others make inner functions and contexts, and go with their users."""
        return [each.number for each in self.statements if self._is_an_operation(each)]

    @property
    def size(self) -> int:
        return sum(bool(each.call) and self._is_an_operation(each) for each in walk(self.statements))

    @property
    def flaw(self) -> str:
        """Why it cannot be written as a function."""
        for statement in walk(self.statements):
            if statement.flaw or statement.body == ():
                return statement.flaw or "a function that it hands to the framework was never called"
        return "" if all(self.values[each].data for each in self.inputs) else "the values of a tensor could not be read"

    def _live(
        self, statements: Sequence[Statement], roots: Iterable[str], kept: Collection[int]
    ) -> tuple[Statement, ...]:
        """Those that the `roots` depend on, through a write too, and those that are `kept`."""
        needed, live = set(roots), dict[int, Statement]()
        while True:
            memories, before = {self.values[each].memory for each in needed}, len(live)
            for statement in (each for each in reversed(statements) if each.number not in live):
                if statement.number in kept or needed.intersection(statement.defines) or memories & {*statement.writes}:
                    live[statement.number] = pruned = self._pruned(statement)
                    needed.update(pruned.reads)
            if len(live) == before:
                return tuple(live[each.number] for each in statements if each.number in live)

    def _pruned(self, statement: Statement) -> Statement:
        if not statement.body:
            return statement
        effects = [each.number for each in statement.body if not each.target]
        return replace(statement, body=self._live(statement.body, (), effects))

    def tidied(self) -> "Program":
        """Without what has no effect."""
        inputs = {_ORDER, *(self.values[each].memory for each in self.inputs)}
        effects = [each.number for each in self.statements if inputs.intersection(each.writes)]
        return replace(self, statements=self._live(self.statements, self.results, effects))

    def only(self, results: Sequence[str], written: Sequence[str] = ()) -> "Program":
        """What these results, and the writes to these inputs, depend on."""
        return replace(self, statements=self._live(self.statements, [*results, *written], ()), results=tuple(results))

    def keeping(self, operations: Collection[int]) -> "Program":
        """What the other operations computed becomes an input, and what they used becomes a result."""
        kept = {*operations, *(each.number for each in self.statements if each.number not in self.operations)}
        makers = {variable: each for each in self.statements for variable in each.defines}
        while True:
            left = self._live([each for each in self.statements if each.number in kept], (), operations)
            unknown = (each for statement in left for each in statement.reads if not self.values[each].data)
            if not (more := {makers[each].number for each in unknown if each in makers} - kept):
                break
            kept |= more
        numbers = {each.number for each in left}
        used = {*self.results, *(v for each in self.statements if each.number not in numbers for v in each.reads)}
        results = [v for each in left for v in each.defines if v in used and self.values[v].dtype]
        return replace(self, statements=left, results=tuple(results)).tidied()

    def without(self, operations: Collection[int]) -> "Program":
        return self.keeping([number for number in self.operations if number not in operations])

    def bypasses(self) -> Iterator[tuple[int, "Program"]]:
        """Each has one statement less, whose operand stands in for its result."""
        for statement in (each for each in walk(self.statements) if len(each.defines) == 1 and not each.writes):
            result = self.values[variable := statement.defines[0]]
            if statement.number not in self.operations and not result.shape:  # it may be what ends a loop
                continue
            operands = ((each, self.values[each]) for each in statement.reads)
            alike = (each for each, value in operands if (value.dtype, value.shape) == (result.dtype, result.shape))
            if result.dtype and statement.target == variable and (operand := next(alike, None)):
                statements = tuple(each.replaced({variable: operand}) for each in self.statements)
                results = dict.fromkeys(operand if each == variable else each for each in self.results)
                yield statement.number, replace(self, statements=statements, results=tuple(results)).tidied()

    def outside(self, contexts: Collection[str]) -> "Program":
        statements = (replace(s, within=tuple(c for c in s.within if c not in contexts)) for s in self.statements)
        return replace(self, statements=tuple(statements)).tidied()

    def with_calls(self, calls: Sequence[int]) -> "Program":
        data = {name: [value.data[call] for call in calls] for name, value in self.values.items() if value.data}
        return replace(self.with_data(data), gradients=tuple(self.gradients[call] for call in calls))

    def with_data(self, changed: Mapping[str, Sequence[Data]]) -> "Program":
        values = {name: replace(self.values[name], data=tuple(data)) for name, data in changed.items()}
        return replace(self, values={**self.values, **values})
