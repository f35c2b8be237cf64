"""Recipes that write, in place or into a new tensor."""

import math
from typing import Any

from oracles.dtypes import HALVES, DType
from oracles.ops import glue, update
from oracles.ops.base import Op
from oracles.tensor_type import Shape, TensorType, with_size
from strategies import regions
from strategies.builder import Builder, Value, need
from strategies.data import Among, Indices
from strategies.gather import RegionOf
from strategies.indices import indices
from strategies.operands import broadcastable, condition, elsewhere_in, number, operand, scalar
from strategies.recipe import Recipe, recipe

_MOST_DUPLICATES = 1200
_COMBINE_WEIGHTS: dict[update.Combine, int] = {"set": 42, "add": 30, "mul": 12, "min": 10, "max": 10}
_SCATTERED_WEIGHTS: dict[update.Combine, int] = _COMBINE_WEIGHTS | {"mean": 8}  # of scatter and put


def _combiner(build: Builder, dtype: DType, weights: dict[update.Combine, int]) -> update.Combine:
    if build.features.plain_writes:
        weights = {name: n for name, n in weights.items() if name in ("set", "add")}
    return build.choose.weighted({name: n for name, n in weights.items() if dtype in update.COMBINE_DTYPES[name]})


def _affordable(build: Builder, combine: update.Combine, region: Shape) -> bool:
    """The reference takes duplicate sets and products one at a time."""
    return combine not in ("set", "mul") or math.prod(region) * min(build.lanes, 16) <= _MOST_DUPLICATES


def finish_write(build: Builder, kind: type[Op], target: Value, sources: list[Value], **attributes: Any) -> Value:
    if not (build.writable(target) and build.choose.chance(build.features.in_place)):
        return build.add(kind, target, *sources, **attributes)
    apart = [build.add(glue.Copy, x) if build.memory.shared(x.name, target.name) else x for x in sources]
    return build.add_in_place(kind, target, *apart, **attributes)


def _write(kind: type[update.Write], region_of: RegionOf) -> Recipe:
    def write(build: Builder, x: Value) -> Value:
        choose, scatters = build.choose, kind in (update.Scatter, update.Put)
        combine = _combiner(build, x.dtype, _SCATTERED_WEIGHTS if scatters else _COMBINE_WEIGHTS)
        # Duplicates leave a set open, and have no derivative that all frameworks define for a set or a product.
        unique = choose.chance(25 if combine not in ("set", "mul") else 75 if build.differentiating else 50)
        region = region_of(build, x, unique)
        shape = kind(**region.attributes).region(x.type, [index.type for index in region.indices])
        build.check_fits(shape)
        need(region.unique or _affordable(build, combine, shape))
        excluding = 0 if build.features.plain_writes else 15
        own = elsewhere_in(build, x, shape) if choose.chance(30) else None
        return finish_write(
            build,
            kind,
            x,
            [*region.indices, own or broadcastable(build, x.dtype, shape)],
            combine=combine,
            include_self=combine == "set" or not scatters or not choose.chance(excluding),
            unique=region.unique and bool(region.indices) and (build.differentiating or choose.chance(50)),
            sorted=region.ascending,
            **region.attributes,
        )

    return write


def _buffer(build: Builder, dtype: DType, shape: Shape) -> Value:
    """People scatter into data, into zeros, or into one row that is expanded to many."""
    build.check_fits(shape)
    form = build.choose.weighted({"data": 5, "filled": 2, "expanded": 3})
    if form != "expanded":
        return (operand if form == "data" else scalar)(build, dtype, shape)
    row = with_size(shape, build.choose.below(len(shape)), 1)
    return build.add(glue.Broadcast, build.choose.pick((operand, scalar))(build, dtype, row), shape=shape)


def _into_another(kind: type[update.Scatter | update.Put], otherwise: Recipe) -> Recipe:
    """Sometimes `x` is what gets written, so that updates consume earlier results too."""

    def write(build: Builder, x: Value) -> Value:
        if not x.rank or not build.choose.chance(30):
            return otherwise(build, x)
        axis, length = build.choose.below(x.rank), build.size(least=1)
        target = _buffer(build, x.dtype, with_size(x.shape, axis, length))
        index = indices(build, x.shape if kind is update.Scatter else (x.shape[axis],), Indices((length,)))
        combine = _combiner(build, x.dtype, _SCATTERED_WEIGHTS | {"set": 10})
        need(_affordable(build, combine, x.shape))
        return finish_write(
            build, kind, target, [index, x], axis=build.choose.signed_axis(axis, x.rank), combine=combine
        )

    return write


@recipe("update", 5, makes="assign")
def assign_slice(build: Builder, x: Value) -> Value:
    form = build.choose.weighted({"part": 6, "whole": 2, "store": 2})
    if form != "store":
        return _write(update.Assign, regions.basic_key if form == "part" else regions.whole_key)(build, x)
    target = operand(build, x.dtype, x.shape)
    return finish_write(build, update.Assign, target, [x], **regions.whole_key(build, x, True).attributes)


@recipe("update", 1)
def masked_fill(build: Builder, x: Value) -> Value:
    value = operand(build, x.dtype, ()) if build.choose.chance(25) else scalar(build, x.dtype)
    return finish_write(build, update.MaskedFill, x, [condition(build, x), value])


@recipe("update", 3)
def segment(build: Builder, x: Value) -> Value:
    need(x.rank)
    x, count = number(build, x), build.size(least=1)
    ascending = x.shape[0] > 0 and build.choose.chance(45)
    ids = indices(build, x.shape[:1], Indices((count,), ascending=ascending, reaches_end=ascending))
    combine = _combiner(build, x.dtype, {"add": 3, "mul": 2, "min": 2, "max": 2, "mean": 2})
    need(_affordable(build, combine, x.shape))
    return build.add(update.Segment, x, ids, combine=combine, count=count, sorted=ascending)


@recipe("update", 1)
def long_sum(build: Builder, x: Value) -> Value:
    """Add more terms of one sign into a few places than half precision can count."""
    need(x.dtype in HALVES and not build.depth and x.rank in (1, 2) and all(x.shape))
    choose = build.choose
    count = min(build.features.max_elements // math.prod(x.shape[1:]), 6000)
    ids = build.argument(TensorType("int64", (count,)), Indices((min(x.shape[0], 2),)))
    terms = build.argument(TensorType(x.dtype, (count, *x.shape[1:])), Among((1, 3, 5)))
    kinds: tuple[type[Op], ...] = (update.Put, update.Scatter, update.Segment)
    kind = choose.pick(kinds)
    if kind is update.Segment:
        return build.add(kind, terms, ids, count=x.shape[0], wide=True)
    if kind is update.Scatter and x.rank > 1:
        ids = build.add(glue.Broadcast, build.add(glue.Reshape, ids, shape=(count, 1)), shape=terms.shape)
    return finish_write(build, kind, x, [ids, terms], combine="add", wide=True)


recipe("update", 2, "assign")(_write(update.Assign, regions.advanced_key))
recipe("update", 1, "assign_mask", makes="assign")(_write(update.Assign, regions.mask_key))
recipe("update", 3, "scatter")(_into_another(update.Scatter, _write(update.Scatter, regions.along_axis)))
recipe("update", 3, "put")(_into_another(update.Put, _write(update.Put, regions.whole_slices)))
recipe("update", 2, "scatter_nd")(_write(update.ScatterNd, regions.index_tuples))
recipe("update", 2, "put_window")(_write(update.PutWindow, regions.window))
