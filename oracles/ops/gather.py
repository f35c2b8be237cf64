"""Reads. The arguments are the tensor, then its indices."""

from typing import Literal

from oracles.dtypes import DTYPES
from oracles.errors import require
from oracles.ops.addressing import Addressed, AlongAxis, IndexTuples, Keyed, WholeSlices, Windowed
from oracles.ops.base import Aliasing, MayView, Op, Types, common_dtype
from oracles.ops.keys import is_basic, leaves_no_gaps, runs_backwards
from oracles.tensor_type import TensorType, broadcast_shape


class Read(Addressed):
    family = "gather"

    def result(self, args: Types) -> TensorType:
        require(args, "needs a tensor to read")
        return TensorType(args[0].dtype, self.region(args[0], args[1:]))

    def aliasing(self, args: Types) -> Aliasing:
        # torch takes a rank-0 index for a plain integer, and then returns a view.
        return "copy" if any(index.rank for index in args[1:]) else "unspecified"


class Gather(Read, AlongAxis):
    op: Literal["gather"] = "gather"


class Take(Read, WholeSlices):
    op: Literal["take"] = "take"


class GatherNd(Read, IndexTuples):
    op: Literal["gather_nd"] = "gather_nd"

    def aliasing(self, args: Types) -> Aliasing:
        return "copy" if args[1].rank > 1 and args[1].shape[-1] else "unspecified"


class Index(Read, Keyed):
    op: Literal["index"] = "index"

    def aliasing(self, args: Types) -> Aliasing:
        if not is_basic(self.key):
            return super().aliasing(args)
        return "unspecified" if any(map(runs_backwards, self.key)) else "view"  # torch has no negative strides

    def keeps_row_major(self, args: Types) -> bool:
        return is_basic(self.key) and leaves_no_gaps(self.key, args[0].shape)


class Window(MayView, Read, Windowed):
    op: Literal["window"] = "window"


class Where(Op):
    """`where(condition, a, b)`, with broadcasting."""

    op: Literal["where"] = "where"
    family = "gather"
    arity = 3

    def result(self, args: Types) -> TensorType:
        require(args[0].dtype == "bool", "the condition must be bool")
        return TensorType(common_dtype(args[1:], DTYPES), broadcast_shape(*(arg.shape for arg in args)))
