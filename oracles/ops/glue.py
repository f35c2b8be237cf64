"""Operations that join the families: constants, shapes, casts and arithmetic."""

import math
import operator
from functools import lru_cache
from itertools import accumulate
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr

from oracles.caps import MAX_ELEMENTS, MAX_RANK
from oracles.dtypes import COMPLEXES, DTYPES, FLOATS, INEXACT, INTEGERS, NUMBERS, ORDERED, Array, DType
from oracles.errors import require
from oracles.literals import parse_array
from oracles.ops.base import Aliasing, Int, MayView, Op, Size, Types, common_dtype, refused_with
from oracles.tensor_type import (
    Shape,
    TensorType,
    broadcast_shape,
    broadcasts_to,
    positive_axes,
    positive_axis,
    with_size,
    without_axis,
)

_Literal = Annotated[
    StrictBool | StrictInt | StrictFloat | StrictStr, refused_with("needs one number; the list is flat")
]
_AXES = Field(max_length=MAX_RANK)


@lru_cache(maxsize=256, typed=True)
def _parsed_scalar(value: bool | int | float | str, dtype: DType) -> Array:
    return parse_array(value, dtype)


class Constant(Op):
    """A tensor written in the program: `values` in row-major order, or one value that fills `shape`."""

    op: Literal["constant"] = "constant"
    dtype: DType
    shape: Annotated[tuple[Size, ...], _AXES] = ()
    values: tuple[_Literal, ...]
    arity = 0

    def array(self) -> Array:
        if len(self.values) == 1:
            return np.full(self.shape, _parsed_scalar(self.values[0], self.dtype))
        return parse_array(self.values, self.dtype, self.shape)

    def result(self, args: Types) -> TensorType:
        require(math.prod(size or 1 for size in self.shape) <= MAX_ELEMENTS, f"more than {MAX_ELEMENTS} elements")
        # A value that fills the shape is checked alone, so that typing allocates nothing.
        fills = len(self.values) == 1
        array = parse_array(self.values, self.dtype, (1,) if fills else self.shape)
        trues = int(array.sum()) * (math.prod(self.shape) if fills else 1) if self.dtype == "bool" else None
        return TensorType(self.dtype, self.shape, trues)

    def keeps_row_major(self, args: Types) -> bool:
        return True


class Reshape(MayView):
    """Row-major reshape. One size may be -1."""

    op: Literal["reshape"] = "reshape"
    shape: Annotated[tuple[Int, ...], _AXES]

    def result(self, args: Types) -> TensorType:
        (x,) = args
        known = math.prod(size for size in self.shape if size != -1)
        require(min(self.shape, default=0) >= -1 and self.shape.count(-1) <= 1, "only one size may be -1")
        require(known or -1 not in self.shape, "-1 is ambiguous beside a size of 0")
        shape = tuple(x.size // known if size == -1 else size for size in self.shape)
        require(math.prod(shape) == x.size, f"{x} does not have the size of {list(self.shape)}")
        return TensorType(x.dtype, shape)

    def keeps_row_major(self, args: Types) -> bool:
        return True

    def needs_row_major(self, args: Types) -> bool:
        """Any strides allow splitting an axis, but not merging two."""
        old, new = ({1, *accumulate(x.shape, operator.mul)} for x in (args[0], self.result(args)))
        return self.view and not old <= new


class Transpose(Op):
    """Permute the axes."""

    op: Literal["transpose"] = "transpose"
    axes: tuple[Size, ...]

    def result(self, args: Types) -> TensorType:
        (x,) = args
        require(sorted(self.axes) == list(range(x.rank)), "axes must name each axis once")
        return TensorType(x.dtype, tuple(x.shape[axis] for axis in self.axes))

    def aliasing(self, args: Types) -> Aliasing:
        return "view"


class Flip(Op):
    """Reverse one axis."""

    op: Literal["flip"] = "flip"
    axis: Int = 0

    def result(self, args: Types) -> TensorType:
        positive_axis(self.axis, args[0].rank)
        return args[0]


class Broadcast(Op):
    """A read-only view that repeats its argument to fill `shape`."""

    op: Literal["broadcast"] = "broadcast"
    shape: tuple[Size, ...]

    def result(self, args: Types) -> TensorType:
        (x,) = args
        require(broadcasts_to(x.shape, self.shape), f"{x} does not broadcast to {list(self.shape)}")
        return TensorType(x.dtype, self.shape)

    def aliasing(self, args: Types) -> Aliasing:
        return "view"

    def repeats_elements(self) -> bool:
        return True


class Concat(Op):
    """Join two or more values along an axis."""

    op: Literal["concat"] = "concat"
    axis: Int = 0
    arity = None

    def result(self, args: Types) -> TensorType:
        require(len(args) >= 2, "needs at least two arguments")
        require(len({without_axis(arg.shape, self.axis) for arg in args}) == 1, "the other axes differ")
        length = sum(arg.shape[self.axis] for arg in args)
        return TensorType(common_dtype(args, DTYPES), with_size(args[0].shape, self.axis, length))


class Cast(Op):
    """Convert to `dtype`. Integers wrap, and floats truncate towards zero."""

    op: Literal["cast"] = "cast"
    dtype: DType

    def result(self, args: Types) -> TensorType:
        require(args[0].dtype not in COMPLEXES or self.dtype in COMPLEXES, "a complex value stays complex")
        return TensorType(self.dtype, args[0].shape)

    def aliasing(self, args: Types) -> Aliasing:
        return "unspecified" if args[0].dtype == self.dtype else "copy"

    def keeps_row_major(self, args: Types) -> bool:
        return True


REINTERPRETATIONS: dict[DType, tuple[DType, ...]] = {
    "float32": ("int32",), "int32": ("float32",), "float64": ("int64",), "int64": ("float64",),
    "float16": ("int16", "bfloat16"), "bfloat16": ("int16", "float16"), "int16": ("float16", "bfloat16"),
    "int8": ("uint8",), "uint8": ("int8",), "complex64": ("float32",), "complex128": ("float64",),
}  # fmt: skip


class Reinterpret(Op):
    """A view of the same bits as another dtype. The two parts of a complex number become a last axis."""

    op: Literal["reinterpret"] = "reinterpret"
    dtype: DType

    def result(self, args: Types) -> TensorType:
        (x,) = args
        require(self.dtype in REINTERPRETATIONS.get(x.dtype, ()), f"{x.dtype} cannot be read as {self.dtype}")
        return TensorType(self.dtype, (*x.shape, 2) if x.dtype in COMPLEXES else x.shape)

    def aliasing(self, args: Types) -> Aliasing:
        return "view"

    def keeps_row_major(self, args: Types) -> bool:
        return True


class Copy(Op):
    """The same values in fresh memory."""

    op: Literal["copy"] = "copy"

    def result(self, args: Types) -> TensorType:
        return args[0]

    def keeps_row_major(self, args: Types) -> bool:
        return True


class Shard(Op):
    """A copy that is spread over a mesh of devices. `axes` has, for each axis of the mesh, the axis that it splits."""

    op: Literal["shard"] = "shard"
    axes: Annotated[tuple[Size | None, ...], Field(max_length=2)]

    def result(self, args: Types) -> TensorType:
        require(all(axis is None or axis < args[0].rank for axis in self.axes), f"{args[0]} has no such axis")
        return args[0]

    def keeps_row_major(self, args: Types) -> bool:
        return True

    def placements(self, mesh: Shape) -> list[tuple[int | None, int]]:
        """For each axis of `mesh`, the axis that it splits and into how many parts."""
        return list(zip((*self.axes, None, None), mesh, strict=False))


class Detach(MayView):
    """The same values, with no derivative."""

    op: Literal["detach"] = "detach"

    def result(self, args: Types) -> TensorType:
        common_dtype(args, FLOATS)
        return args[0]

    def keeps_row_major(self, args: Types) -> bool:
        return True


UnaryFunction = Literal["neg", "square", "abs", "sin", "conj"]
UNARY_DTYPES: dict[UnaryFunction, tuple[DType, ...]] = {
    "neg": tuple(dtype for dtype in NUMBERS if dtype != "uint8"),
    "square": NUMBERS,
    "abs": tuple(dtype for dtype in ORDERED if dtype != "uint8"),
    "sin": FLOATS,
    "conj": COMPLEXES,
}


class Unary(Op):
    """An element-wise function of one value."""

    op: Literal["unary"] = "unary"
    fn: UnaryFunction

    def result(self, args: Types) -> TensorType:
        return TensorType(common_dtype(args, UNARY_DTYPES[self.fn]), args[0].shape)

    def aliasing(self, args: Types) -> Aliasing:
        return "unspecified" if self.fn == "conj" else "copy"  # torch conjugates lazily

    def keeps_row_major(self, args: Types) -> bool:
        return True


BinaryFunction = Literal["add", "sub", "mul", "max", "min", "less", "mod", "floordiv"]
BINARY_DTYPES: dict[BinaryFunction, tuple[DType, ...]] = {
    "add": NUMBERS, "sub": NUMBERS, "mul": NUMBERS, "max": ORDERED, "min": ORDERED, "less": ORDERED, "mod": INTEGERS,
    "floordiv": INTEGERS,
}  # fmt: skip


class Binary(Op):
    """An element-wise function of two values, with broadcasting. `mod` and `floordiv` need a positive divisor."""

    op: Literal["binary"] = "binary"
    fn: BinaryFunction
    arity = 2

    def result(self, args: Types) -> TensorType:
        dtype = common_dtype(args, BINARY_DTYPES[self.fn])
        return TensorType("bool" if self.fn == "less" else dtype, broadcast_shape(args[0].shape, args[1].shape))

    def keeps_row_major(self, args: Types) -> bool:
        return True


ReduceFunction = Literal["sum", "mean", "max", "min"]
REDUCE_DTYPES: dict[ReduceFunction, tuple[DType, ...]] = {
    "sum": NUMBERS, "mean": INEXACT, "max": ORDERED, "min": ORDERED,
}  # fmt: skip


class Reduce(Op):
    """Reduce `axes`, or all of them. The dtype stays, so an integer sum wraps."""

    op: Literal["reduce"] = "reduce"
    fn: ReduceFunction
    axes: tuple[Int, ...] | None = None
    keepdims: StrictBool = False

    def reduced(self, rank: int) -> Shape:
        return tuple(range(rank)) if self.axes is None else positive_axes(self.axes, rank)

    def result(self, args: Types) -> TensorType:
        (x,) = args
        require(self.axes != (), "leave `axes` out to reduce them all")
        require(self.axes is not None or not self.keepdims, "keepdims needs `axes`")
        reduced = self.reduced(x.rank)
        require(self.fn == "sum" or all(x.shape[axis] for axis in reduced), f"{self.fn} of nothing is not defined")
        kept = (1 if axis in reduced else n for axis, n in enumerate(x.shape) if self.keepdims or axis not in reduced)
        return TensorType(common_dtype(args, REDUCE_DTYPES[self.fn]), tuple(kept))
