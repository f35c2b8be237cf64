"""Where a step's indices come from."""

import math
from dataclasses import replace

import numpy as np

from oracles.dtypes import DType
from oracles.ops import glue
from oracles.tensor_type import Shape, TensorType
from strategies.builder import Builder, Value, need
from strategies.computed_indices import computed_index
from strategies.data import Indices
from strategies.operands import LARGEST_CONSTANT, drawn_constant, narrowed


def index_dtype(build: Builder, role: Indices) -> DType:
    """A narrow type may index a long axis, though it reaches only part of it; promises need the whole range."""
    dtype = build.choose.pick(build.features.index_dtypes)
    promised = role.distinct_along is not None or role.ascending
    return "int64" if promised and max(role.lengths, default=0) > np.iinfo(dtype).max else dtype


def earlier_indices(build: Builder, role: Indices) -> list[Value]:
    """Indices already in the program that are valid for `role`."""
    if role.distinct_along is not None or role.ascending or role.tuples:
        return []
    return [
        value
        for value, known in build.index_pool
        if not known.tuples and known.lengths <= role.lengths and known.bounds in ("inside", role.bounds)
    ]


def indices(build: Builder, shape: Shape, role: Indices) -> Value:
    """Indices of this shape: an input, a constant, or computed in the program."""
    build.check_fits(shape)
    count = math.prod(shape)
    need(all(role.lengths) or not count)
    choose, dtype = build.choose, index_dtype(build, role)
    free = role.distinct_along is None and not role.ascending and not role.tuples and count > 0
    earlier = [value for value in earlier_indices(build, role) if value.shape == shape]
    source = choose.weighted({
        "input": 50,
        "constant": 20 * (0 < count <= LARGEST_CONSTANT),
        "earlier": 30 * bool(earlier),
        "computed": (90 if build.features.ordered_indices else 8) * free,
        "broadcast": 16 * (free and len(shape) > 1),
    })  # fmt: skip
    if source == "earlier":
        return choose.pick(earlier)
    if source == "broadcast":
        return build.add(glue.Broadcast, indices(build, narrowed(build, shape), role), shape=shape)
    if source == "computed":
        value, role = computed_index(build, shape, role.lengths[0]), replace(role, bounds="inside")
    elif source == "constant":
        value = drawn_constant(build, dtype, shape, role)
    else:
        value = build.argument(TensorType(dtype, shape), role)
    build.index_pool.append((value, role))
    return value
