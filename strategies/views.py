"""Recipes for views of every kind, and for writes that must show through them."""

from functools import partial

from oracles.dtypes import FLOATS, NUMBERS
from oracles.ops import glue, update
from oracles.ops.gather import Index, Window
from oracles.tensor_type import Shape, TensorType, with_size
from strategies import patterns, regions
from strategies.builder import Builder, Value, need
from strategies.choices import Choices
from strategies.data import Indices, Mask
from strategies.glue import reshape, transpose
from strategies.operands import carved, exact_slice, operand, rearranged, scalar
from strategies.recipe import RECIPES, Recipe, recipe
from strategies.update import finish_write


def part_of(choose: Choices, shape: Shape) -> Shape:
    axis = choose.below(len(shape))
    return with_size(shape, axis, max(1, choose.pick((shape[axis], shape[axis] - 1, shape[axis] // 2))))


def write_from(build: Builder, target: Value, source: Value, in_place: bool) -> Value:
    choose = build.choose
    need(target.rank and all(target.shape) and (build.writable(target) or not in_place))
    combine = choose.weighted({"set": 6, "add": 3, "mul": 1} if target.dtype in NUMBERS else {"set": 1})
    shape = part_of(choose, tuple(map(min, target.shape, source.shape or target.shape)))
    if source.rank and (source.shape != shape or choose.chance(25)):
        source = carved(build, source, shape)
    if in_place and build.memory.shared(source.name, target.name):
        source = build.add(glue.Copy, source)
    add = build.add_in_place if in_place else build.add
    cut = [axis for axis, size in enumerate(shape) if size != target.shape[axis]]
    form = choose.weighted({"slices": 11, "rows": 4 * (len(cut) < 2), "mask": 2 * (cut in ([], [0])), "elements": 2})
    if form == "mask":
        mask = build.argument(TensorType("bool", target.shape[:1], shape[0]), Mask(shape[0]))
        return add(update.Assign, target, mask, source, key=("@",), combine=combine)
    if form != "slices":
        axis = choose.pick(cut or range(target.rank))
        kind, index_shape, along = (update.Put, (shape[axis],), 0) if form == "rows" else (update.Scatter, shape, axis)
        index = build.argument(TensorType("int64", index_shape), Indices((target.shape[axis],), distinct_along=along))
        return add(kind, target, index, source, axis=axis, combine=combine)
    if shape == target.shape and choose.chance(40):
        return add(update.Assign, target, source, key=("...",), combine=combine)
    key = [exact_slice(build, *sizes) for sizes in zip(target.shape, shape, strict=True)]
    return add(update.Assign, target, source, key=tuple(key), combine=combine)


@recipe(None, 1)
def reinterpret(build: Builder, x: Value) -> Value:
    need(not build.depth and x.dtype in glue.REINTERPRETATIONS and x.name not in build.memory.uncertain)
    return build.add(glue.Reinterpret, x, dtype=build.choose.pick(glue.REINTERPRETATIONS[x.dtype]))


def _detached(build: Builder, x: Value) -> Value:
    need(x.dtype in FLOATS)
    return build.add(glue.Detach, x, view=True)


def _window(build: Builder, x: Value) -> Value:
    region = regions.window(build, x, True)
    return build.add(Window, x, *region.indices, view=True, **region.attributes)


# Each with its weight, by the name of the recipe that makes such a step.
_VIEWS: dict[str, tuple[Recipe, int]] = {
    "reshape": (partial(reshape, view=True), 6),
    "reinterpret": (reinterpret, 4),
    "itself": (lambda build, x: build.add(Index, x, key=("...",)), 3),
    "detach": (_detached, 2),
    "transpose": (transpose, 2),
    "diagonal": (patterns.diagonal, 3),
    "unfold": (partial(patterns.unfold, view=True), 4),
    "as_strided": (partial(patterns.as_strided, view=True), 3),
    "window": (_window, 2),
}


@recipe(None, 1)
def view(build: Builder, x: Value, any_family: bool = False) -> Value:
    """Any but a slice, which other recipes make all the time."""
    need(not build.depth)
    unwanted = set() if any_family else {name for name in RECIPES if RECIPES[name].family} - set(build.features.recipes)
    make, _ = _VIEWS[build.choose.weighted({name: n for name, (_, n) in _VIEWS.items() if name not in unwanted})]
    return make(build, x)


@recipe("update", 3)
def write_through(build: Builder, x: Value) -> Value:
    """Write to a view or to what it views, and go on with the other."""
    need(x.rank and all(x.shape) and build.writable(x))
    choose, seen = build.choose, x
    for make in choose.pick(((view,), (view,), (view, view), (any_part, view), (view, any_part))):
        seen = build.keep(make(build, seen))
    target, other = (seen, x) if build.writable(seen) and choose.chance(75) else (x, seen)
    source = scalar(build, target.dtype) if choose.chance(40) else operand(build, target.dtype, target.shape)
    write_from(build, target, source, in_place=True)
    return other


def any_part(build: Builder, x: Value) -> Value:
    need(x.rank and all(x.shape))
    return carved(build, x, part_of(build.choose, x.shape))


def _axis_with_parts(build: Builder, x: Value) -> int:
    axes = [axis for axis, size in enumerate(x.shape) if size > 1]
    need(axes)
    return build.choose.pick(axes)


@recipe("update", 3)
def assign_from_itself(build: Builder, x: Value) -> Value:
    """Shift, mirror or transpose `x` onto itself. A compiler that saves the copy reads what it has overwritten."""
    choose, axis = build.choose, _axis_with_parts(build, x)
    if choose.chance(60):
        by = choose.pick((1, 1, x.shape[axis] // 2))
        written, taken = ((*[":"] * axis, item) for item in choose.shuffled([f"{by}:", f":{-by}"]))
        source = build.add(Index, x, key=taken)
    else:
        written, source = ("...",), rearranged(build, x)
    combine = choose.pick(("set", "add")) if x.dtype in NUMBERS else "set"
    result = finish_write(build, update.Assign, x, [source], key=written, combine=combine)
    # Whether a compiler writes in place depends on what it fuses the write with.
    return reshape(build, result) if choose.chance(40) else result


@recipe("update", 1)
def assign_within(build: Builder, x: Value) -> Value:
    """One part of `x` to another that it does not overlap, with no copy between: `x[0] += x[1]`."""
    need(build.writable(x))
    choose, axis = build.choose, _axis_with_parts(build, x)
    half = x.shape[axis] // 2
    pairs: tuple[list[int | str], ...] = ([0, -1], [f":{half}", f"{-half}:"], [f":{2 * half}:2", "1::2"])
    written, taken = ((*[":"] * axis, item) for item in choose.shuffled(choose.pick(pairs)))
    combine = choose.pick(("set", "add", "mul")) if x.dtype in NUMBERS else "set"
    return build.add_in_place(
        update.Assign, x, build.add(Index, x, key=taken), key=written, combine=combine, disjoint=True
    )
