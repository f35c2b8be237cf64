"""The meaning of constants, shape operations, casts and arithmetic."""

import itertools
from collections.abc import Callable

import numpy as np

from oracles.dtypes import INTEGERS, Array
from oracles.errors import require
from oracles.ops import glue
from oracles.reference import arithmetic
from oracles.reference.estimate import Estimate, exact, join, positions_of, reshape
from oracles.reference.grouped import broadcast, read, rearrange, total
from oracles.reference.rounding import open_where, uncertain
from oracles.reference.rules import Args, rule

_UNARY: dict[str, Callable[[Estimate], Estimate]] = {
    "neg": arithmetic.negate,
    "abs": arithmetic.absolute,
    "square": arithmetic.square,
    "sin": arithmetic.sine,
    "conj": arithmetic.conjugate,
}
_BINARY: dict[str, Callable[[Estimate, Estimate], Estimate]] = {
    "add": arithmetic.add,
    "sub": lambda a, b: arithmetic.add(a, arithmetic.negate(b)),
    "mul": arithmetic.multiply,
    "less": arithmetic.less,
}
_UNBOUNDED: dict[str, np.ufunc] = {
    "neg": np.negative, "abs": np.abs, "square": np.square, "add": np.add, "sub": np.subtract, "mul": np.multiply,
}  # fmt: skip


@rule(glue.Constant)
def constant(op: glue.Constant, args: Args) -> Estimate:
    return exact(op.dtype, op.array())


@rule(glue.Reshape)
def reshaped(op: glue.Reshape, args: Args) -> Estimate:
    return reshape(args[0], op.shape)


@rule(glue.Transpose)
def transposed(op: glue.Transpose, args: Args) -> Estimate:
    return rearrange(args[0], lambda array: array.transpose(op.axes))


@rule(glue.Flip)
def flipped(op: glue.Flip, args: Args) -> Estimate:
    return rearrange(args[0], lambda array: np.flip(array, op.axis))


@rule(glue.Broadcast)
def repeated(op: glue.Broadcast, args: Args) -> Estimate:
    return broadcast(args[0], op.shape)


@rule(glue.Concat)
def concatenated(op: glue.Concat, args: Args) -> Estimate:
    starts = itertools.accumulate((arg.value.size for arg in args), initial=0)
    places = [positions_of(arg.shape) + start for arg, start in zip(args, starts, strict=False)]
    return read(join(args), np.concatenate(places, op.axis))


@rule(glue.Cast)
def converted(op: glue.Cast, args: Args) -> Estimate:
    return arithmetic.cast(args[0], op.dtype)


@rule(glue.Shard)
def sharded(op: glue.Shard, args: Args) -> Estimate:
    return args[0]


@rule(glue.Copy)
def copied(op: glue.Copy, args: Args) -> Estimate:
    return args[0]


@rule(glue.Detach)
def detached(op: glue.Detach, args: Args) -> Estimate:
    return args[0].detached()


def _unless_overflowed(result: Estimate, function: str, *args: Estimate) -> Estimate:
    """XLA and C++ take signed overflow for undefined, and will then fold abs(x * x) or x + 1 < x."""
    if result.dtype not in INTEGERS or result.dtype == "uint8" or function not in _UNBOUNDED:
        return result
    true_value = _UNBOUNDED[function](*(x.value.astype(np.float64) for x in args))
    # A wrapped value is off by a multiple of the range, which the rounding of a float64 cannot hide.
    wrapped = np.abs(true_value - result.value) > np.iinfo(result.dtype).max
    return open_where(Estimate(result.dtype, result.value, result.error), wrapped)


@rule(glue.Unary)
def unary(op: glue.Unary, args: Args) -> Estimate:
    return _unless_overflowed(_UNARY[op.fn](*args), op.fn, *args)


@rule(glue.Binary)
def binary(op: glue.Binary, args: Args) -> Estimate:
    a, b = arithmetic.aligned(*args)
    if op.fn in ("max", "min"):
        size = a.value.size
        return reshape(arithmetic.extremum(join([a, b]), np.tile(np.arange(size), 2), size, op.fn == "max"), a.shape)
    if op.fn in ("mod", "floordiv"):
        require((args[1].value > 0).all() and not uncertain(args[1]).any(), "the divisor must be positive")
        return open_where(exact(a.dtype, a.value % b.value if op.fn == "mod" else a.value // b.value), uncertain(a))
    return _unless_overflowed(_BINARY[op.fn](a, b), op.fn, a, b)


@rule(glue.Reduce)
def reduced(op: glue.Reduce, args: Args) -> Estimate:
    (x,) = args
    axes = op.reduced(len(x.shape))
    kept = positions_of(tuple(1 if axis in axes else size for axis, size in enumerate(x.shape)))
    groups: Array = np.broadcast_to(kept, x.shape).ravel()
    terms = reshape(x, (-1,))
    if op.fn in ("max", "min"):
        result = arithmetic.extremum(terms, groups, kept.size, op.fn == "max")
    elif op.fn == "sum":
        result = total(terms, groups, kept.size)
    else:
        result = arithmetic.mean(terms, groups, kept.size)
    return reshape(result, kept.shape if op.keepdims else kept.squeeze(axes).shape)
