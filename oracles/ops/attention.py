"""Softmax, alone and between two products."""

import math
from typing import Literal

from pydantic import StrictBool

from oracles.caps import MAX_ELEMENTS
from oracles.dtypes import FLOATS
from oracles.errors import require
from oracles.ops.base import Int, Op, Types, common_dtype, require_scalars
from oracles.tensor_type import Shape, TensorType, broadcasts_to, positive_axis


class Softmax(Op):
    op: Literal["softmax"] = "softmax"
    axis: Int = -1
    family = "attention"

    def result(self, args: Types) -> TensorType:
        (x,) = args
        require(x.shape[positive_axis(self.axis, x.rank)], "the softmax of nothing is not defined")
        return TensorType(common_dtype(args, FLOATS), x.shape)


class Attention(Op):
    """`attention(q, k, v, scale[, mask])` is `softmax(q @ k.T * scale + mask) @ v`.

    A bool mask keeps the scores where it is True. It is one operation, since a fused kernel rounds in other places.
    """

    op: Literal["attention"] = "attention"
    divide: StrictBool = False  # by the scale
    causal: StrictBool = False  # query i sees keys 0 to i
    over_queries: StrictBool = False  # the softmax runs along the other axis of the scores
    family = "attention"
    arity = None

    def scores_shape(self, args: Types) -> Shape:
        return (*args[0].shape[:-1], args[1].shape[-2])

    def result(self, args: Types) -> TensorType:
        require(len(args) in (4, 5), "needs q, k, v, a scale and perhaps a mask")
        q, k, v, scale, *masks = args
        require(q.rank == k.rank == v.rank >= 2 and q.size and k.size and v.size, "needs full matrices of one rank")
        fits = q.shape[:-2] == k.shape[:-2] and q.shape[-1] == k.shape[-1] and k.shape[:-1] == v.shape[:-1]
        require(fits, f"{q}, {k} and {v} do not fit each other")
        require_scalars([scale], [q.dtype], "the scale")
        scores = self.scores_shape(args)
        require(math.prod(scores) <= MAX_ELEMENTS, f"more than {MAX_ELEMENTS} scores")
        for mask in masks:
            require(mask.dtype in ("bool", q.dtype) and broadcasts_to(mask.shape, scores), f"{mask} is no mask for it")
        return TensorType(common_dtype([q, k, v], FLOATS), (*q.shape[:-1], v.shape[-1]))

    def products(self, args: Types) -> int:
        return math.prod(self.scores_shape(args)) * (args[0].shape[-1] + args[2].shape[-1])
