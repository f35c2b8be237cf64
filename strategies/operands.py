"""Where a step's other operands come from: inputs, constants, earlier values, and views of those."""

import math

import numpy as np

from oracles.dtypes import COMPLEXES, FLOATS, NUMBERS, ORDERED, DType
from oracles.ops import glue
from oracles.ops.gather import Index
from oracles.tensor_type import Shape, TensorType
from strategies.builder import Builder, Value
from strategies.data import VALUES, Mask, Role, Sampler

# Larger constants would only make the source long.
LARGEST_CONSTANT = 12


def scalar(build: Builder, dtype: DType, shape: Shape = ()) -> Value:
    """A constant that is one number throughout."""
    numbers: tuple[object, ...] = (2, 0, 1, 3, 10) if dtype == "uint8" else (2, 0, 1, 3, 10, -1)
    if dtype in FLOATS + COMPLEXES:
        numbers += (0.5, "(1+2j)" if dtype in COMPLEXES else 0.25)
    number = build.choose.pick((True, False) if dtype == "bool" else numbers)
    return build.add(glue.Constant, dtype=dtype, shape=shape, values=(number,))


def drawn_constant(build: Builder, dtype: DType, shape: Shape, role: Role) -> Value:
    rng = np.random.default_rng(build.choose.below(100))
    values = role.sample(Sampler(rng, "small"), dtype, (), shape).real.ravel().tolist()
    return build.add(glue.Constant, dtype=dtype, shape=shape, values=tuple(values))


def narrowed(build: Builder, shape: Shape) -> Shape:
    """A shape that broadcasts to `shape`."""
    kept = shape[build.choose.below(len(shape) + 1) :] if build.choose.chance(50) else shape
    return tuple(1 if build.choose.chance(40) else size for size in kept)


def exact_slice(build: Builder, length: int, count: int) -> str:
    """A slice that takes `count` of `length` elements, in one of the ways that people write it."""
    choose = build.choose
    step = 2 if count > 1 and 2 * count - 1 <= length and choose.chance(20) else 1
    span = (count - 1) * step + 1 if count else 0
    start = choose.pick((0, length - span, (length - span) // 2))
    stop, style = start + span, choose.below(6)
    first = "" if start == 0 and style % 3 else str(start - length if style == 1 and start < length else start)
    last = ("" if style % 2 == 0 or style == 3 else str(stop)) if stop == length else str(stop - length * (style < 3))
    return f"{first}:{last}" + (f":{step}" if step > 1 else "")


def carved(build: Builder, source: Value, shape: Shape) -> Value:
    extra = source.rank - len(shape)
    key: list[int | str] = [build.choose.below(size) for size in source.shape[:extra]]
    key += [exact_slice(build, length, count) for length, count in zip(source.shape[extra:], shape, strict=True)]
    return build.add(Index, source, key=tuple(key))


def elsewhere_in(build: Builder, x: Value, shape: Shape) -> Value | None:
    """A part of `x` itself, or all of it in another order, to be written back into it."""
    if not shape or not _holds(x, shape):
        return None
    return rearranged(build, x) if shape == x.shape else carved(build, x, shape)


def rearranged(build: Builder, x: Value) -> Value:
    if x.rank > 1 and x.shape == x.shape[::-1] and build.choose.chance(50):
        return build.add(glue.Transpose, x, axes=tuple(reversed(range(x.rank))))
    return build.add(glue.Flip, x, axis=build.choose.below(x.rank))


def _holds(source: Value, shape: Shape) -> bool:
    extra = source.rank - len(shape)
    return extra >= 0 and all(source.shape[:extra]) and all(map(int.__ge__, source.shape[extra:], shape))


def operand(build: Builder, dtype: DType, shape: Shape) -> Value:
    """Data of exactly this type."""
    build.check_fits(shape)
    choose = build.choose
    related = [value for value in build.pool if value.dtype == dtype and _holds(value, shape)]
    same = [value for value in related if value.shape == shape]
    weights = {"input": 36, "same": 24 * bool(same), "slice": 24 * bool(related and shape), "view": 8, "constant": 8}
    source = choose.weighted(weights)
    if source == "same":
        return choose.pick(same[::-1])
    if source == "slice":
        return carved(build, choose.pick(related[::-1]), shape)
    if source == "constant":
        small = 0 < math.prod(shape) <= LARGEST_CONSTANT and choose.chance(40)
        return drawn_constant(build, dtype, shape, VALUES) if small else scalar(build, dtype, shape)
    if source == "view" and shape:
        if len(shape) > 1 and choose.chance(40):
            backwards = build.keep(build.argument(TensorType(dtype, shape[::-1])))
            return build.add(glue.Transpose, backwards, axes=tuple(reversed(range(len(shape)))))
        return build.add(glue.Broadcast, operand(build, dtype, narrowed(build, shape)), shape=shape)
    return build.keep(build.argument(TensorType(dtype, shape)))


def broadcastable(build: Builder, dtype: DType, shape: Shape) -> Value:
    """Data that broadcasts to `shape`."""
    form = build.choose.weighted({"full": 6, "scalar": 2, "narrow": 2})
    if form == "scalar":
        return scalar(build, dtype)
    return operand(build, dtype, shape if form == "full" else narrowed(build, shape))


def counted_mask(build: Builder, shape: Shape) -> Value:
    """A mask whose number of True is known, so that it can select."""
    size = math.prod(shape)
    fewest = 0 if build.features.empty or not size else 1
    trues = max(fewest, build.choose.pick((size // 2, size - 1, (2 * size + 1) // 3, min(size, 2), size, 0)))
    if 0 < size <= LARGEST_CONSTANT and build.choose.chance(20):
        return drawn_constant(build, "bool", shape, Mask(trues))
    return build.argument(TensorType("bool", shape, trues), Mask(trues))


def condition(build: Builder, x: Value) -> Value:
    """A mask that broadcasts to `x`."""
    if x.dtype in ORDERED and build.choose.chance(35):
        return build.add(glue.Binary, x, broadcastable(build, x.dtype, x.shape), fn="less")
    return build.argument(TensorType("bool", narrowed(build, x.shape) if build.choose.chance(30) else x.shape))


def number(build: Builder, x: Value) -> Value:
    """`x`, cast if it is bool."""
    return x if x.dtype in NUMBERS else build.add(glue.Cast, x, dtype=build.choose.pick(("float32", "int32")))
