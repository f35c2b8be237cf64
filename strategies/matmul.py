"""Recipes that contract."""

import math
from string import ascii_lowercase

from oracles.dtypes import COMPLEXES, DType
from oracles.ops.gather import Index
from oracles.ops.glue import Binary
from oracles.ops.matmul import Addmm, Einsum, Matmul, Tensordot
from oracles.tensor_type import Shape
from strategies.builder import Builder, Value, need
from strategies.glue import reduce, unary
from strategies.operands import narrowed, number, operand
from strategies.recipe import recipe

# Keeps the reference's contraction, which uses no BLAS, to a few milliseconds.
_MAX_PRODUCTS = 2_000_000


def _free_sizes(build: Builder, x: Value, count: int) -> Shape:
    room = 4 * build.features.max_elements // build.lanes // max(math.prod(x.shape), 1)
    return build.shape(count, max(build.features.free_room, room))


def _rows(build: Builder, x: Value) -> Value:
    """Now and then just one, as in decoding. Compilers write such a product as a multiplication and a sum."""
    x = number(build, x)
    if x.rank > 1 and x.shape[-2] > 1 and build.choose.chance(25):
        return build.add(Index, x, key=("...", build.choose.pick((":1", "-1:")), ":"))
    return x


def _bias(build: Builder, dtype: DType, shape: Shape) -> Value:
    """Mostly one number for each column, as a vector or with the product's rank."""
    row = (1,) * (len(shape) - 1) + shape[-1:]
    return operand(build, dtype, build.choose.pick((shape[-1:], row, shape, narrowed(build, shape))))


def _with_epilogue(build: Builder, product: Value) -> Value:
    """A bias, an activation and a sum may each follow, which compilers fuse into the product."""
    choose = build.choose
    if "binary" not in build.features.recipes and "reduce" not in build.features.recipes:
        return product
    if choose.chance(40):
        product = build.add(Binary, product, _bias(build, product.dtype, product.shape), fn="add")
    if choose.chance(15):
        product = unary(build, product)
    return reduce(build, product) if product.rank and choose.chance(25) else product


@recipe("matmul", 7)
def matmul(build: Builder, x: Value) -> Value:
    need(x.rank)
    choose, x = build.choose, _rows(build, x)
    flagged = 50 if x.dtype in COMPLEXES else 33  # only a transpose can conjugate
    on_left, own_flag = not choose.chance(35), x.rank > 1 and choose.chance(flagged)
    inner = x.shape[-1 if x.rank == 1 or on_left != own_flag else -2]
    form = choose.weighted({"matrix": 5, "batch": 4 * (x.rank > 2), "vector": 3, "broadcast": 2})
    other_flag = form != "vector" and choose.chance(flagged)
    (free,) = _free_sizes(build, x, 1)
    shape: Shape = (inner,) if form == "vector" else (inner, free) if on_left != other_flag else (free, inner)
    if form == "batch":
        shape = x.shape[:-2] + shape
    elif form == "broadcast":
        shape = (narrowed(build, x.shape[:-2]) if x.rank > 2 else _free_sizes(build, x, 1)) + shape
    need(math.prod(x.shape) * free * build.lanes <= _MAX_PRODUCTS)
    sides = [(x, own_flag), (operand(build, x.dtype, shape), other_flag)]
    (a, transpose_a), (b, transpose_b) = sides if on_left else sides[::-1]
    conjugate = x.dtype in COMPLEXES and (transpose_a or transpose_b) and choose.chance(70)
    product = build.add(Matmul, a, b, transpose_a=transpose_a, transpose_b=transpose_b, conjugate=conjugate)
    return _with_epilogue(build, product)


@recipe("matmul", 3)
def addmm(build: Builder, x: Value) -> Value:
    need(x.rank in (1, 2, 3))
    choose, x = build.choose, _rows(build, x if x.rank > 1 else build.add(Index, x, key=(None,)))
    free = () if x.rank == 2 and choose.chance(20) else _free_sizes(build, x, 1)
    other = operand(build, x.dtype, (*x.shape[:-2], x.shape[-1], *free))
    bias = _bias(build, x.dtype, x.shape[:-1] + free)
    return build.add(Addmm, bias, x, other, alpha=choose.pick((1, 1, 2, 1, 0)), beta=choose.pick((1, 0, 2)))


@recipe("matmul", 3)
def tensordot(build: Builder, x: Value) -> Value:
    choose, x = build.choose, number(build, x)
    own = choose.shuffled(range(x.rank))[: choose.pick((1, 2, 2, 2, 0, 3))]  # `matmul` is also spelled with one
    sizes = [x.shape[axis] for axis in own] + list(_free_sizes(build, x, choose.pick((1, 0, 2))))
    order = choose.shuffled(range(len(sizes)))
    other = operand(build, x.dtype, tuple(sizes[place] for place in order))
    axes_a = tuple(choose.signed_axis(axis, x.rank) for axis in own)
    axes_b = tuple(choose.signed_axis(order.index(place), other.rank) for place in range(len(own)))
    return build.add(Tensordot, x, other, axes_a=axes_a, axes_b=axes_b)


@recipe("matmul", 3)
def einsum(build: Builder, x: Value) -> Value:
    choose, x = build.choose, number(build, x)
    hidden = choose.below(x.rank + 1) if choose.chance(20) else None
    sizes: dict[str, int] = {}
    first = ""
    for label, size in zip(ascii_lowercase, x.shape[hidden or 0 :], strict=False):
        twins = [known for known, length in sizes.items() if length == size]
        first += twins[0] if twins and choose.chance(15) else label  # a repeated label takes a diagonal
        sizes[first[-1]] = size
    dots = "" if hidden is None else "..."
    terms, args = [dots + first], [x]
    for spare in ("p", "q")[: choose.pick((1, 1, 1, 0, 2))]:
        labels = [label for label in sizes if choose.chance(55)]
        if choose.chance(65):
            (sizes[spare],) = _free_sizes(build, x, 1)
            labels.append(spare)
        labels = choose.shuffled(labels)
        batch = narrowed(build, x.shape[:hidden]) if hidden is not None and choose.chance(60) else None
        terms.append(("" if batch is None else dots) + "".join(labels))
        args.append(operand(build, x.dtype, (batch or ()) + tuple(sizes[label] for label in labels)))
    need(math.prod(x.shape) * sizes.get("p", 1) * sizes.get("q", 1) * build.lanes <= _MAX_PRODUCTS)
    every = "".join(terms)
    kept = choose.shuffled([label for label in sizes if choose.chance(80 if every.count(label) == 1 else 30)])
    return build.add(Einsum, *args, equation=f"{','.join(terms)}->{dots}{''.join(kept)}")
