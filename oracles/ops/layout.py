"""Reads and writes by a pattern: padding, repeats, diagonals, sliding windows, strides, bags and spans."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool, StrictInt

from oracles.caps import MAX_ELEMENTS, MAX_RANK
from oracles.dtypes import DTYPES, FLOATS, NUMBERS
from oracles.errors import require
from oracles.ops.base import Aliasing, Int, MayView, Op, Size, Types, common_dtype, require_scalars
from oracles.tensor_type import TensorType, positive_axes, positive_axis, with_size, without_axis

Positive = Annotated[Size, Field(ge=1)]
Sizes = Annotated[tuple[Size, ...], Field(max_length=MAX_RANK)]


class Layout(Op):
    family = "layout"


class Pad(Layout):
    """Lengthen `axis` at both ends: with `value`, or with the elements that `mode` finds in NumPy's `pad`."""

    op: Literal["pad"] = "pad"
    axis: Int = 0
    before: Size = 0
    after: Size = 0
    mode: Literal["constant", "edge", "reflect", "wrap"] = "constant"
    value: Annotated[StrictInt, Field(ge=0, le=100)] = 0

    def result(self, args: Types) -> TensorType:
        (x,) = args
        length, widest = x.shape[positive_axis(self.axis, x.rank)], max(self.before, self.after)
        needed = {"constant": 0, "edge": 1, "reflect": widest + 1, "wrap": max(widest, 1)}[self.mode]
        require(length >= needed, f"this padding needs an axis of {needed}")
        return TensorType(x.dtype, with_size(x.shape, self.axis, self.before + length + self.after))


class Repeat(Layout):
    """Each slice along `axis` `times` over, or with `whole` the axis as a whole, as in `tile`."""

    op: Literal["repeat"] = "repeat"
    axis: Int = 0
    times: Positive
    whole: StrictBool = False

    def result(self, args: Types) -> TensorType:
        (x,) = args
        length = x.shape[positive_axis(self.axis, x.rank)]
        return TensorType(x.dtype, with_size(x.shape, self.axis, length * self.times))


class Diagonal(Layout):
    """A view of one diagonal of two `axes`, which becomes the last axis."""

    op: Literal["diagonal"] = "diagonal"
    axes: tuple[Int, Int] = (0, 1)
    offset: Int = 0

    def result(self, args: Types) -> TensorType:
        (x,) = args
        axes = positive_axes(self.axes, x.rank)
        length = min(x.shape[axes[0]] + min(self.offset, 0), x.shape[axes[1]] - max(self.offset, 0))
        require(length > 0, "the diagonal has no element")
        return TensorType(x.dtype, (*(size for axis, size in enumerate(x.shape) if axis not in axes), length))

    def aliasing(self, args: Types) -> Aliasing:
        return "view"


class Unfold(Layout, MayView):
    """Windows of `size` along `axis`, `step` apart. Their elements are the last axis."""

    op: Literal["unfold"] = "unfold"
    axis: Int = 0
    size: Positive
    step: Positive = 1

    def result(self, args: Types) -> TensorType:
        (x,) = args
        spare = x.shape[positive_axis(self.axis, x.rank)] - self.size
        require(spare >= 0, "the window is longer than the axis")
        return TensorType(x.dtype, (*with_size(x.shape, self.axis, spare // self.step + 1), self.size))

    def repeats_elements(self) -> bool:
        return self.step < self.size


class Strided(Layout, MayView):
    """`as_strided`, on the argument's elements in row-major order."""

    op: Literal["as_strided"] = "as_strided"
    shape: Sizes
    strides: Sizes
    offset: Size = 0

    def result(self, args: Types) -> TensorType:
        require(len(self.shape) == len(self.strides) > 0 and all(self.shape), "needs a stride and a size for each axis")
        last = self.offset + sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        require(last < args[0].size, f"it reaches past the end of {args[0]}")
        return TensorType(args[0].dtype, self.shape)

    def repeats_elements(self) -> bool:
        """No element comes twice if each stride passes all that the shorter ones reach."""
        reach = 0
        for stride, size in sorted(zip(self.strides, self.shape, strict=True)):
            if size > 1 and stride <= reach:
                return True
            reach += (size - 1) * stride
        return False

    def needs_row_major(self, args: Types) -> bool:
        return self.view


class EmbeddingBag(Layout):
    """`embedding_bag(table, index[, weights])` reduces the rows that each row of the index names, `padding` aside."""

    op: Literal["embedding_bag"] = "embedding_bag"
    fn: Literal["sum", "mean", "max"] = "sum"
    padding: Size | None = None
    arity = None

    def result(self, args: Types) -> TensorType:
        require(
            len(args) == 2 or (len(args) == 3 and self.fn == "sum"), "needs a table, an index, and weights only to sum"
        )
        table, index, *weights = args
        require(table.rank == index.rank == 2 and table.size and index.size, "needs two matrices that are not empty")
        require(index.dtype in ("int32", "int64"), "the index must be int32 or int64")
        require(all(each.shape == index.shape for each in weights), "needs one weight for each index")
        require(
            self.padding is None or (self.padding < table.shape[0] and self.fn != "max"), "`padding` does not apply"
        )
        require(index.size * table.shape[1] <= MAX_ELEMENTS, f"it reads more than {MAX_ELEMENTS} elements")
        return TensorType(common_dtype([table, *weights], FLOATS), (index.shape[0], table.shape[1]))

    def products(self, args: Types) -> int:
        return args[1].size * args[0].shape[1]


class SpanSum(Layout):
    """`span_sum(x, start, stop)` sums the slice `start:stop` of `axis`, whose bounds are tensors."""

    op: Literal["span_sum"] = "span_sum"
    axis: Int = 0
    arity = 3

    def result(self, args: Types) -> TensorType:
        require_scalars(args[1:], ("int32", "int64"), "the bounds")
        return TensorType(common_dtype(args[:1], NUMBERS), without_axis(args[0].shape, self.axis))


class SpanFill(Layout):
    """`span_fill(x, start, stop, value)` writes a rank-0 value to the slice `start:stop` of all of `axes` at once."""

    op: Literal["span_fill"] = "span_fill"
    axes: Annotated[tuple[Int, ...], Field(min_length=1)] = (0,)
    arity = 4
    can_write_in_place = True

    def result(self, args: Types) -> TensorType:
        x, start, stop, value = args
        require_scalars([start, stop], ("int32", "int64"), "the bounds")
        require_scalars([value], [x.dtype], "the value")
        positive_axes(self.axes, x.rank)
        return TensorType(common_dtype([x], DTYPES), x.shape)
