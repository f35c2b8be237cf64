"""Loops and branches. The first argument is a state, the body gives the next one, and the last argument steers."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import Field, StrictBool

from oracles.caps import MAX_LOOP_STEPS
from oracles.errors import require
from oracles.ops.base import Size, Types, require_scalars
from oracles.ops.transform import Transform
from oracles.tensor_type import TensorType


def _without_count(type_: TensorType) -> TensorType:
    return type_._replace(trues=None)


def _require_few(steps: int) -> None:
    require(steps <= MAX_LOOP_STEPS, f"it takes {steps:,} steps, and a loop may take at most {MAX_LOOP_STEPS}")


class Carrying(Transform):
    family = "loop"

    def steered_by(self, last: TensorType) -> list[TensorType]:
        """The parameters that come from the last argument."""
        raise NotImplementedError

    def needed(self, used: Collection[int]) -> set[int]:
        return {0, *used, *range(len(self.args) - 1, len(self.body.params))}

    def parameters(self, args: Types) -> list[TensorType]:
        require(len(args) >= 2, "needs a state, and an argument that steers")
        return [_without_count(args[0]), *args[1:-1], *self.steered_by(args[-1])]

    def outcome(self, args: Types, returned: TensorType) -> TensorType:
        state = _without_count(args[0])
        require(_without_count(returned) == state, f"the body must return the state's type, {state}")
        return state


class Loop(Carrying):
    """One step for each index in `range(start, stop, step)` that is below the last argument."""

    op: Literal["loop"] = "loop"
    start: Size = 0
    stop: Size
    step: Annotated[Size, Field(ge=1, le=2**20)] = 1

    @property
    def indices(self) -> range:
        return range(self.start, self.stop, self.step)

    def steered_by(self, last: TensorType) -> list[TensorType]:
        require_scalars([last], ("int32", "int64"), "the last argument")
        require(self.start < self.stop <= 2**30, "needs `start` below `stop`, and that at most 2**30")
        _require_few(len(self.indices))
        return [last]

    def repeats(self, args: Types, returned: TensorType) -> int:
        return len(self.indices)


class Scan(Carrying):
    """One step for each row of the last argument. The result stacks the state after each, in the rows' order."""

    op: Literal["scan"] = "scan"
    reverse: StrictBool = False

    def steered_by(self, last: TensorType) -> list[TensorType]:
        require(last.rank and last.shape[0], "the last argument needs at least one row")
        _require_few(last.shape[0])
        return [TensorType(last.dtype, last.shape[1:])]

    def repeats(self, args: Types, returned: TensorType) -> int:
        return args[-1].shape[0]

    def outcome(self, args: Types, returned: TensorType) -> TensorType:
        state = super().outcome(args, returned)
        return TensorType(state.dtype, (args[-1].shape[0], *state.shape))


class Cond(Carrying):
    """One step if the last argument is True, and otherwise none."""

    op: Literal["cond"] = "cond"

    def passed(self) -> tuple[int, ...]:
        return tuple(range(len(self.args) - 1))

    def steered_by(self, last: TensorType) -> list[TensorType]:
        require_scalars([last], ("bool",), "the last argument")
        return []
