"""The meaning of contractions."""

import math

import numpy as np

from oracles.dtypes import FLOATS, INEXACT, PRECISION, Array
from oracles.ops.matmul import Addmm, Contraction, Labels, Matmul
from oracles.reference.arithmetic import add, conjugate, multiply
from oracles.reference.estimate import Estimate, Link, exact, linked, positions_of, reshape
from oracles.reference.grouped import broadcast, read
from oracles.reference.rounding import open_where, rounded, stays_exact, with_zero_tangents
from oracles.reference.rules import Args, rule


def _einsum(labels: Labels, arrays: list[Array]) -> Array:
    result = np.array(np.einsum(str(labels), *arrays))
    # NumPy multiplies an empty sum by the element behind an empty broadcast, which may be NaN or infinite.
    return result if all(array.size for array in arrays) else np.zeros_like(result)


def _surely_nan(labels: Labels, operands: Args) -> Array:
    """Where some term is NaN times factors that cannot be zero. No kernel may skip that term."""
    nonzero = [np.isfinite(x.errors()) & ~(np.abs(x.value) <= x.errors()) for x in operands]
    numbers = [mask & ~np.isnan(x.value) for mask, x in zip(nonzero, operands, strict=True)]
    nonzero_terms, numeric_terms = (_einsum(labels, [mask * 1.0 for mask in masks]) for masks in (nonzero, numbers))
    return nonzero_terms > numeric_terms


def _bounded(labels: Labels, operands: Args, value: Array, terms: int) -> Estimate:
    dtype = operands[0].dtype
    sizes = [np.abs(x.value) for x in operands]
    magnitude = _einsum(labels, sizes)
    # One operand may be summed, or two multiplied, before the rest: that partial result can overflow or underflow.
    every = "".join(labels.operands) + labels.result
    staged = len(operands) > 2 or any(every.count(label) == 1 for label in every)
    widest = _einsum(labels, [np.maximum(size, 1) for size in sizes]) if staged else magnitude
    if staged and not terms:  # the empty sum is then a 0, which the other operands multiply
        widest = widest + math.prod(max((size + x.errors()).sum(), 1) for size, x in zip(sizes, operands, strict=True))
    if stays_exact(dtype, operands, magnitude) and widest.max(initial=0) <= PRECISION[dtype].largest:
        return Estimate(dtype, value)
    reaches = [size + x.errors() for size, x in zip(sizes, operands, strict=True)]
    carried = widest * PRECISION[dtype].underflow * staged
    for place, x in enumerate(operands):
        if x.error is not None:
            carried = carried + _einsum(labels, [*reaches[:place], x.error, *reaches[place + 1 :]])
    result = rounded(dtype, value, magnitude, carried, terms + len(operands) - 1)
    # Kernels may skip zeros, so an element that NaN or infinity reaches is open too.
    open_where(result, ~(widest <= PRECISION[dtype].largest / 2))
    if not staged and dtype in FLOATS and np.isnan(value).any():
        result.error = np.where(_surely_nan(labels, operands), 0.0, result.errors())
    return result


def _link(labels: Labels, operands: Args, place: int, result: Estimate) -> Link:
    source, own = operands[place], labels.operands[place]
    others = (*labels.operands[:place], *labels.operands[place + 1 :], labels.result)
    reached = "".join(label for label in own if label in "".join(others))

    def pull(cotangent: Estimate) -> Estimate:
        partial = contract(Labels(others, reached), [*operands[:place], *operands[place + 1 :], cotangent])
        shape = tuple(size if label in reached else 1 for label, size in zip(own, source.shape, strict=True))
        return broadcast(reshape(partial, shape), source.shape)

    def push(tangent: Estimate) -> Estimate:
        return with_zero_tangents(contract(labels, [*operands[:place], tangent, *operands[place + 1 :]]), result)

    return Link(source, push, pull)


def _plain(x: Estimate, own: str, sizes: dict[str, int]) -> tuple[Estimate, str]:
    """The operand with its batch axes broadcast and its diagonals taken, so that each label is one full axis."""
    x = broadcast(x, tuple(sizes[label] for label in own))
    distinct = "".join(dict.fromkeys(own))
    if distinct == own:
        return x, own
    return read(x, np.einsum(f"{own}->{distinct}", positions_of(x.shape))), distinct


def contract(labels: Labels, operands: Args) -> Estimate:
    sizes = labels.sizes([x.shape for x in operands])
    plain = [_plain(x, own, sizes) for x, own in zip(operands, labels.operands, strict=True)]
    operands, labels = [x for x, _ in plain], Labels(tuple(own for _, own in plain), labels.result)
    value = _einsum(labels, [x.value for x in operands])
    if operands[0].dtype not in INEXACT:
        result = Estimate(operands[0].dtype, value)
        for place, x in enumerate(operands):
            if x.error is not None:
                marks = [x.error > 0 if other == place else np.ones(y.shape, bool) for other, y in enumerate(operands)]
                open_where(result, _einsum(labels, marks))
        return result
    result = _bounded(labels, operands, value, math.prod(n for label, n in sizes.items() if label not in labels.result))
    return linked(result, *(_link(labels, operands, place, result) for place, x in enumerate(operands) if x.order))


@rule(Contraction)
def contraction(op: Contraction, args: Args) -> Estimate:
    if isinstance(op, Matmul) and op.conjugate:
        args = [conjugate(x) if flag else x for x, flag in zip(args, (op.transpose_a, op.transpose_b), strict=True)]
    return contract(op.labels([x.shape for x in args]), args)


@rule(Addmm)
def addmm(op: Addmm, args: Args) -> Estimate:
    bias, a, b = args
    product = contraction(Matmul(), (a, b))
    result = multiply(product, exact(a.dtype, op.alpha))
    if op.alpha == 0 and result.order:
        # A gradient may be contracted first and scaled last, and then an overflow meets the 0.
        zero = exact(a.dtype, 0)
        result = add(result, contraction(Matmul(), (multiply(a, zero), b)))
        result = add(result, contraction(Matmul(), (a, multiply(b, zero))))
    if op.beta == 0:
        return result
    bias = multiply(bias, exact(a.dtype, op.beta))
    result = add(result, bias)
    if a.dtype not in INEXACT:
        return result
    # The bias may be the accumulator's first value, and then passes through every rounding of the sum.
    magnitude = np.nan_to_num(np.abs(bias.value), posinf=0)
    if product.error is None:  # those partial sums were exact only without the bias
        magnitude = magnitude + op.alpha * (np.abs(a.value) @ np.abs(b.value))
    if result.error is not None or not stays_exact(a.dtype, (), magnitude):
        extra = rounded(a.dtype, result.value, magnitude, 0.0, a.shape[-1])
        result.error = np.asarray(result.errors() + extra.errors())
    return result
