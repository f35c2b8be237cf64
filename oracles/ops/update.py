"""Writes. The arguments are the tensor, its indices, then values that broadcast to the region.

With `out`, the result is a new tensor. Without, the step writes in place and views see it.
"""

from typing import ClassVar, Literal

from pydantic import StrictBool

from oracles.dtypes import DTYPES, FLOATS, INTEGERS, NUMBERS, ORDERED, DType
from oracles.errors import require
from oracles.ops.addressing import Addressed, AlongAxis, IndexTuples, Keyed, WholeSlices, Windowed
from oracles.ops.base import MayView, Op, Size, Types, common_dtype
from oracles.ops.gather import Gather, GatherNd, Index, Read, Take, Where, Window
from oracles.tensor_type import TensorType, broadcasts_to

Combine = Literal["set", "add", "mul", "min", "max", "mean"]
COMBINE_DTYPES: dict[Combine, tuple[DType, ...]] = {
    "set": DTYPES, "add": DTYPES, "mul": NUMBERS, "min": ORDERED, "max": ORDERED, "mean": FLOATS,
}  # fmt: skip


class Write(Addressed):
    """Every value is applied, in no promised order. Of duplicate `set`s, any one may win."""

    combine: Combine = "set"
    include_self: StrictBool = True  # False: where a value lands, the old element takes no part
    unique: StrictBool = False  # a promise that no element is written twice
    sorted: StrictBool = False  # put and assign: a promise that the one rank-1 index ascends from 0 or more
    wide: StrictBool = False  # a sum in half precision must not stall, as one does that rounds after every term

    family = "update"
    can_write_in_place = True
    mirror: ClassVar[type[Read]]

    def result(self, args: Types) -> TensorType:
        require(len(args) >= 2, "needs a tensor and values")
        require(self.include_self or self.combine != "set", "include_self needs a combiner other than set")
        require(self.combine != "mean" or isinstance(self, Scatter | Put), "only scatter and put take a mean")
        x, values = args[0], args[-1]
        region = self.region(x, args[1:-1])
        require(broadcasts_to(values.shape, region), f"the values {values} do not fit the region {list(region)}")
        return TensorType(common_dtype((x, values), COMBINE_DTYPES[self.combine]), x.shape)

    def as_read(self) -> Read:
        """The read of the same region."""
        addressing = self.mirror.model_fields.keys() - MayView.model_fields.keys()
        return self.mirror(out=self.out, args=self.args[:-1], **{name: getattr(self, name) for name in addressing})


class Scatter(Write, AlongAxis):
    op: Literal["scatter"] = "scatter"
    mirror = Gather


class Put(Write, WholeSlices):
    op: Literal["put"] = "put"
    mirror = Take


class ScatterNd(Write, IndexTuples):
    op: Literal["scatter_nd"] = "scatter_nd"
    mirror = GatherNd


class Assign(Write, Keyed):
    op: Literal["assign"] = "assign"
    disjoint: StrictBool = False  # the values may view the tensor's memory, and promise to lie outside the region
    mirror = Index


class PutWindow(Write, Windowed):
    op: Literal["put_window"] = "put_window"
    mirror = Window


class MaskedFill(Op):
    """`masked_fill(x, mask, value)`: a rank-0 value goes wherever the broadcast mask is True."""

    op: Literal["masked_fill"] = "masked_fill"
    family = "update"
    arity = 3
    can_write_in_place = True

    def result(self, args: Types) -> TensorType:
        x, mask, value = args
        require(value.rank == 0, "the value must have rank 0")
        require(broadcasts_to(mask.shape, x.shape), f"the mask {mask} does not broadcast to {x}")
        return Where().result((mask, value, x))


class Segment(Op):
    """`segment(data, ids)` combines the rows that share an id. The min or max of an empty segment is left open."""

    op: Literal["segment"] = "segment"
    combine: Literal["add", "mul", "min", "max", "mean"] = "add"
    count: Size
    sorted: StrictBool = False  # a promise that ids ascend and that the last is `count - 1`
    wide: StrictBool = False  # as for a write
    family = "update"
    arity = 2

    def result(self, args: Types) -> TensorType:
        data, ids = args
        require(ids.dtype in INTEGERS and ids.rank == 1 and ids.shape == data.shape[:1], "needs one integer id a row")
        dtypes = NUMBERS if self.combine == "add" else COMBINE_DTYPES[self.combine]
        return TensorType(common_dtype((data,), dtypes), (self.count, *data.shape[1:]))
