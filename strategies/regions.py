"""Regions of a tensor, in each way of addressing. Reads and writes both start from these."""

import math
from typing import Any, NamedTuple

from oracles.ops.addressing import Bounds
from oracles.ops.keys import KeyItem
from oracles.tensor_type import Shape, with_size
from strategies.builder import Builder, Value, need
from strategies.data import Indices
from strategies.indices import earlier_indices, indices
from strategies.operands import counted_mask, exact_slice, narrowed


class Region(NamedTuple):
    indices: list[Value]
    attributes: dict[str, Any]
    unique: bool = False  # no element is named twice
    ascending: bool = False


def _bounds(build: Builder, unique: bool) -> Bounds:
    return build.choose.pick([mode for mode in build.features.bounds if not unique or mode in ("inside", "wrap")])


def _axis(build: Builder, x: Value) -> int:
    """Seldom one of size 1, where every index names the same element."""
    need(x.rank)
    return build.choose.weighted({axis: 1 if size == 1 else 4 for axis, size in enumerate(x.shape)})


def _index_shape(build: Builder, x: Value) -> Shape:
    rank = build.choose.weighted({1: 6, 2: 3, 0: 1})
    return build.shape(rank, max(8, build.features.max_elements // build.lanes // max(math.prod(x.shape), 1)))


def along_axis(build: Builder, x: Value, unique: bool) -> Region:
    choose, axis = build.choose, _axis(build, x)
    shape = tuple(choose.between(1, size) if size else 0 for size in x.shape) if choose.chance(25) else x.shape
    length = x.shape[axis]
    count = build.size() if length else 0
    role = Indices((length,), _bounds(build, unique), distinct_along=axis if unique else None)
    index = indices(build, with_size(shape, axis, min(count, length) if unique else count), role)
    return Region([index], {"axis": choose.signed_axis(axis, x.rank), "bounds": role.bounds}, unique)


def whole_slices(build: Builder, x: Value, unique: bool) -> Region:
    choose = build.choose
    axis = None if choose.chance(18) else _axis(build, x)
    length = math.prod(x.shape) if axis is None else x.shape[axis]
    batch = choose.between(1, axis) if axis and not unique and choose.chance(25) else 0
    shape = _index_shape(build, x) if length else (0,)
    if unique and math.prod(shape) > length:
        shape = (length,)
    ascending = len(shape) == 1 and not batch and choose.chance(15)
    bounds = "inside" if ascending else _bounds(build, unique)
    role = Indices((length,), bounds, distinct_along="all" if unique else None, ascending=ascending)
    earlier = [] if batch or not length else earlier_indices(build, role)
    index = choose.pick(earlier) if earlier and choose.chance(40) else indices(build, x.shape[:batch] + shape, role)
    signed = None if axis is None else choose.signed_axis(axis, x.rank)
    return Region([index], {"axis": signed, "batch_dims": batch, "bounds": bounds}, unique, ascending)


def index_tuples(build: Builder, x: Value, unique: bool) -> Region:
    choose = build.choose
    need(x.rank)
    batch = choose.below(x.rank) if not unique and choose.chance(20) else 0
    depth = 0 if not unique and choose.chance(6) else choose.between(1, x.rank - batch)
    lengths = x.shape[batch : batch + depth]
    shape = _index_shape(build, x) if all(lengths) else (0,)
    if unique and math.prod(shape) > math.prod(lengths):
        shape = (math.prod(lengths),)
    role = Indices(lengths, _bounds(build, unique), tuples=True, distinct_along="all" if unique else None)
    index = indices(build, (*x.shape[:batch], *shape, depth), role)
    return Region([index], {"batch_dims": batch, "bounds": role.bounds}, unique)


def window(build: Builder, x: Value, unique: bool) -> Region:
    axis = _axis(build, x)
    length = x.shape[axis]
    need(length)
    size = max(1, build.choose.pick((length // 2, length - 1, length - 1, 2 * length // 3, 1, length)))
    start = indices(build, (), Indices((length,), build.choose.pick(("inside", "clip"))))
    return Region([start], {"axis": build.choose.signed_axis(axis, x.rank), "size": size}, True)


def _any_slice(build: Builder, length: int) -> str:
    choose = build.choose
    form = choose.weighted({"all": 30, "part": 48, "reversed": 7, "wild": 15})
    if form == "all":
        return choose.pick((":", ":", "0:"))
    if form == "part":
        fewest = 0 if build.features.empty else min(length, 1)
        return exact_slice(build, length, choose.pick((max(fewest, length - 1), max(fewest, length // 2), fewest)))
    if form == "reversed":
        return choose.pick(("::-1", "::-2", "-2::-1" if length > 1 else "::-1"))
    # Ends may lie past the axis, on either side.
    start, stop = (choose.pick((None, 1, -1, 2, -2, length + 2, -length - 2)) for _ in range(2))
    step = choose.pick((1, 2, 3, -1))
    if not range(length)[start:stop:step] and not build.features.empty:
        start = stop = None
    return f"{'' if start is None else start}:{'' if stop is None else stop}:{step}"


def _basic_item(build: Builder, length: int) -> KeyItem:
    if length and build.choose.chance(25):
        return build.choose.pick((0, -1, length // 2, -length, length - 1))
    return _any_slice(build, length)


def _abbreviated(build: Builder, key: list[KeyItem], extras: tuple[KeyItem, ...]) -> tuple[KeyItem, ...]:
    """The key as people write it: with `...`, new axes, and full slices at the end left out."""
    choose = build.choose
    if choose.chance(20):
        start = stop = choose.below(len(key) + 1)
        while stop < len(key) and key[stop] == ":":
            stop += 1
        key[start:stop] = ["..."]
    elif choose.chance(70):
        while len(key) > 1 and key[-1] == ":":
            key.pop()
    if choose.chance(20):
        key.insert(choose.below(len(key) + 1), choose.pick(extras))
    return tuple(key) or ("...",)


def basic_key(build: Builder, x: Value, unique: bool) -> Region:
    # Most slicing in real code touches one axis.
    only = build.choose.below(x.rank) if build.choose.chance(55) else None
    key = [_basic_item(build, length) if only in (None, axis) else ":" for axis, length in enumerate(x.shape)]
    return Region([], {"key": _abbreviated(build, key, (None,))}, True)


def whole_key(build: Builder, x: Value, unique: bool) -> Region:
    return Region([], {"key": build.choose.pick((("...",), (":",))) if x.rank else ("...",)}, True)


def mask_key(build: Builder, x: Value, unique: bool) -> Region:
    axis = _axis(build, x) if build.choose.chance(30) else 0
    need(x.rank)
    mask = counted_mask(build, x.shape[axis : build.choose.between(axis + 1, x.rank)])
    return Region([mask], {"key": (*[":"] * axis, "@")}, True)


def advanced_key(build: Builder, x: Value, unique: bool) -> Region:
    choose, first = build.choose, _axis(build, x)
    axes = [axis for axis, length in enumerate(x.shape) if axis == first or (length and choose.chance(45))]
    # NumPy has two rules for where the axes of the arrays go, and an integer counts as an array for both. Left to
    # chance, few keys would come under the second: that of two such items with a slice between them.
    far = [axis for axis, length in enumerate(x.shape) if length and abs(axis - first) > 1]
    apart = choose.pick(far) if far and choose.chance(50) else None
    if apart is not None:
        axes = sorted([first, apart]) if choose.chance(50) else [first]
    mask = counted_mask(build, (x.shape[first],)) if choose.chance(12) and build.features.masked_keys else None
    shape = (mask.trues or 0,) if mask else _index_shape(build, x) if x.shape[first] else (0,)
    if unique and math.prod(shape) > x.shape[first]:
        shape = (x.shape[first],)
    bounds = _bounds(build, unique)
    args = []
    for axis in axes:
        leads = axis == first  # this one has the whole shape, and makes the tuples distinct
        role = Indices((x.shape[axis],), bounds, distinct_along="all" if unique and leads else None)
        own = shape if leads or choose.chance(55) else narrowed(build, shape)
        args.append(mask if mask and leads else indices(build, own, role))
    key: list[KeyItem] = [
        "@" if axis in axes else ":" if choose.chance(55) else _basic_item(build, length)
        for axis, length in enumerate(x.shape)
    ]
    if apart is not None and apart not in axes:
        key[apart] = choose.between(-x.shape[apart], x.shape[apart] - 1)
    return Region(args, {"key": _abbreviated(build, key, (None, True)), "bounds": bounds}, unique)
