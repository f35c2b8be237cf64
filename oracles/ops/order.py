"""Operations that depend on the order of elements, and from which programs compute their indices."""

from typing import Literal

from pydantic import StrictBool

from oracles.caps import MAX_ELEMENTS, MAX_LOOP_STEPS
from oracles.dtypes import ORDERED, DType
from oracles.errors import require
from oracles.ops.base import Int, Op, Size, Types, common_dtype
from oracles.tensor_type import Shape, TensorType, positive_axis, with_size, without_axis


class Arange(Op):
    """The int64 numbers from 0: `count` of them, or one for each place on `axis` of its argument."""

    op: Literal["arange"] = "arange"
    count: Size | None = None
    axis: Int = 0
    family = "order"
    arity = None

    def result(self, args: Types) -> TensorType:
        require(len(args) == (self.count is None), "needs either `count` or one argument")
        count = args[0].shape[positive_axis(self.axis, args[0].rank)] if self.count is None else self.count
        return TensorType("int64", (count,))


class ArgReduce(Op):
    """Where on `axis` the largest or smallest element is. Of equal ones it is the first, and NaN wins."""

    op: Literal["arg_reduce"] = "arg_reduce"
    fn: Literal["max", "min"]
    axis: Int = 0
    family = "order"

    def result(self, args: Types) -> TensorType:
        (x,), shape = args, without_axis(args[0].shape, self.axis)
        common_dtype(args, (*ORDERED, "bool"))
        require(x.shape[self.axis], f"the {self.fn} of nothing is not defined")
        return TensorType("int64", shape)


class Sorting(Op):
    """NaN counts as the largest. With `count`, only that many of the first are kept, as in top-k."""

    axis: Int = 0
    descending: StrictBool = False
    count: Size | None = None
    family = "order"

    def sorted_shape(self, args: Types) -> Shape:
        (x,) = args
        common_dtype(args, ORDERED)
        length = x.shape[positive_axis(self.axis, x.rank)]
        require((self.count or 0) <= length, "`count` is more than the axis has")
        return x.shape if self.count is None else with_size(x.shape, self.axis, self.count)


class Sort(Sorting):
    op: Literal["sort"] = "sort"

    def result(self, args: Types) -> TensorType:
        return TensorType(args[0].dtype, self.sorted_shape(args))


class Argsort(Sorting):
    """Equal elements come in any order, unless it is `stable`."""

    op: Literal["argsort"] = "argsort"
    stable: StrictBool = True

    def result(self, args: Types) -> TensorType:
        return TensorType("int64", self.sorted_shape(args))


class Searchsorted(Op):
    """`searchsorted(edges, values)` counts the ascending edges below each value, or with `right` those not above it."""

    op: Literal["searchsorted"] = "searchsorted"
    right: StrictBool = False
    family = "order"
    arity = 2

    def result(self, args: Types) -> TensorType:
        common_dtype(args, ORDERED)
        require(args[0].rank == 1 and args[0].size, "the edges must have rank 1, and at least one element")
        return TensorType("int64", args[1].shape)

    def products(self, args: Types) -> int:
        return args[0].size * args[1].size


class Cumulative(Op):
    """Running sums or products along `axis`, after a cast to `dtype` if there is one."""

    op: Literal["cumulative"] = "cumulative"
    fn: Literal["sum", "prod"]
    axis: Int = 0
    reverse: StrictBool = False
    dtype: DType | None = None
    family = "order"

    def result(self, args: Types) -> TensorType:
        (x,) = args
        common_dtype(args, (*ORDERED, "bool"))
        length = x.shape[positive_axis(self.axis, x.rank)]
        # The reference multiplies each running product out by itself.
        affordable = self.fn == "sum" or (length <= MAX_LOOP_STEPS and length * x.size <= MAX_ELEMENTS)
        require(affordable, f"a running product takes up to {MAX_LOOP_STEPS} steps, and {MAX_ELEMENTS} factors in all")
        return TensorType(common_dtype([x._replace(dtype=self.dtype or x.dtype)], ORDERED), x.shape)

    def products(self, args: Types) -> int:
        return args[0].size * args[0].shape[self.axis] if self.fn == "prod" else 0
