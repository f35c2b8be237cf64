"""The state of a program under construction: its steps so far, and the values that a next step can use."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from oracles.dtypes import INEXACT, DType
from oracles.memory import Memory
from oracles.ops.base import Op
from oracles.ops.transform import Body, Transform
from oracles.tensor_type import Shape, TensorType, with_axis
from strategies.choices import Choices
from strategies.data import VALUES, Indices, Role, Stacked
from strategies.features import Features

MAX_RANK = 5
# Size 1 is common, since it selects special code in every framework.
_SMALL_SIZES = (2, 3, 1, 4, 2, 3, 5, 1, 6, 4)


class DoesNotFitError(Exception):
    """A recipe cannot be applied here, or its result would be too large. Another one is tried."""


def need(condition: object) -> None:
    if not condition:
        raise DoesNotFitError


class Value(NamedTuple):
    name: str
    dtype: DType
    shape: Shape
    trues: int | None = None

    @property
    def type(self) -> TensorType:
        return TensorType(self.dtype, self.shape, self.trues)

    @property
    def rank(self) -> int:
        return len(self.shape)


class Builder:
    """The top level of a program."""

    depth = 0
    derivatives = 0  # around it
    lanes = 1  # how many times each step runs

    def __init__(self, choose: Choices, features: Features, numbers: Iterator[int] | None = None) -> None:
        self.choose, self.features = choose, features
        self.numbers = numbers or itertools.count()
        self.steps: list[Op] = []
        self.inputs: dict[str, TensorType] = {}
        self.roles: dict[str, Role] = {}
        self.memory = Memory()
        self.pool: list[Value] = []  # data that steps may use again, oldest first
        self.index_pool: list[tuple[Value, Indices]] = []
        self.held: list[Value] = []  # outputs that no further step may use, and whose memory none may write
        self.recipe = ""  # the last that was tried

    @property
    def differentiating(self) -> bool:
        return self.derivatives > 0

    def size(self, least: int = 0) -> int:
        features = self.features
        luck = self.choose.below(100)
        if luck >= 88 and features.empty and least == 0:
            return 0
        if 88 - features.long_share <= luck < 88 and features.long_sizes:
            return features.long_sizes[luck % len(features.long_sizes)]
        if luck < 75 and features.common_size:
            return features.common_size
        return max(least, _SMALL_SIZES[luck % len(_SMALL_SIZES)])

    def shape(self, rank: int, room: int | None = None) -> Shape:
        """`rank` sizes whose product stays within `room`."""
        room = self.features.max_elements // self.lanes if room is None else room
        sizes = []
        for _ in range(rank):
            size = self.size()
            sizes.append(size if size <= max(room, 1) else max(1, min(room, 3)))
            room //= max(sizes[-1], 1)
        return tuple(sizes)

    def check_fits(self, shape: Shape) -> None:
        extent = self.lanes
        for size in shape:
            extent *= size or 1
        need(len(shape) <= MAX_RANK and extent <= self.features.max_elements)

    def _define(self, prefix: str, type_: TensorType) -> Value:
        self.check_fits(type_.shape)
        value = Value(f"{prefix}{next(self.numbers)}", *type_)
        self.memory.receive(value.name)
        return value

    def argument(self, type_: TensorType, role: Role = VALUES) -> Value:
        """A value from outside."""
        value = self._define(
            "x" if role is VALUES or type_.dtype in INEXACT else "m" if type_.dtype == "bool" else "i", type_
        )
        self.inputs[value.name], self.roles[value.name] = type_, role
        return value

    def add(self, kind: type[Op], *args: Value, **attributes: Any) -> Value:
        step = kind(out=f"v{next(self.numbers)}", args=tuple(arg.name for arg in args), **attributes)
        types = [arg.type for arg in args]
        return self._append(step, types, step.result(types))

    def add_transform(self, kind: type[Transform], args: list[Value], returned: Value, **attributes: Any) -> Value:
        step = kind(out=f"v{next(self.numbers)}", args=tuple(arg.name for arg in args), **attributes)
        types = [arg.type for arg in args]
        return self._append(step, types, step.outcome(types, returned.type))

    def _append(self, step: Op, types: list[TensorType], result: TensorType) -> Value:
        self.check_fits(result.shape)
        need(not step.needs_row_major(types) or step.args[0] in self.memory.row_major)
        self.memory.take(step, types)
        self.steps.append(step)
        return Value(step.out or "", *result)

    def add_in_place(self, kind: type[Op], *args: Value, **attributes: Any) -> Value:
        step = kind(args=tuple(arg.name for arg in args), **attributes)
        self._append(step, [arg.type for arg in args], args[0].type)
        self.pool = [value for value in self.pool if value.name not in self.memory.stale]
        self.index_pool = [entry for entry in self.index_pool if entry[0].name not in self.memory.stale]
        return args[0]

    def keep(self, value: Value) -> Value:
        """Offer `value` to later steps."""
        self.pool.append(value._replace(trues=None))
        return value

    def writable(self, value: Value) -> bool:
        free = not any(self.memory.shared(value.name, output.name) for output in self.held)
        free = free and self.memory.starts.isdisjoint(self.memory.roots[value.name])
        return self.depth == 0 and value.name not in self.memory.read_only and free


class BodyBuilder(Builder):
    """The body of a vmap of `count` lanes, of a loop of `passes` steps, or else of a derivative."""

    def __init__(self, outer: Builder, count: int | None = None, passes: int | None = None) -> None:
        super().__init__(outer.choose, outer.features, outer.numbers)
        self.outer, self.count = outer, count
        self.depth = outer.depth + 1
        self.derivatives = outer.derivatives + (count is None and passes is None)
        self.lanes = outer.lanes * (count or passes or 1)
        self.passed: list[Value] = []
        self.in_axes: list[int | None] = []

    def parameter(self, source: Value, type_: TensorType, axis: int | None = None) -> Value:
        value = self._define("a", type_)
        self.inputs[value.name] = type_
        self.passed.append(source)
        self.in_axes.append(None if axis is None else self.choose.signed_axis(axis, source.rank))
        return value

    def steering(self, type_: TensorType) -> Value:
        """A loop's index or row. It is the last parameter, so `body` is told of it."""
        return self._define("a", type_)

    def body(self, result: Value, *steering: Value) -> Body:
        params = (*self.inputs, *(value.name for value in steering))
        return Body(params=params, steps=tuple(self.steps), result=result.name)

    def argument(self, type_: TensorType, role: Role = VALUES) -> Value:
        self.check_fits(type_.shape)
        # A mask that differs between lanes would give them different shapes.
        if self.count is None or type_.trues is not None or self.choose.chance(45):
            return self.parameter(self._from_outer(type_, role), type_)
        axis = self.choose.below(type_.rank + 1) if self.choose.chance(40) else 0
        stacked = TensorType(type_.dtype, with_axis(type_.shape, axis, self.count))
        return self.parameter(self._from_outer(stacked, role if role is VALUES else Stacked(role, axis)), type_, axis)

    def _from_outer(self, type_: TensorType, role: Role) -> Value:
        known = [value for value in self.outer.pool if value.type == type_] if role is VALUES else []
        return self.choose.pick(known) if known and self.choose.chance(40) else self.outer.argument(type_, role)
