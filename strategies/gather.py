"""Recipes that read."""

from collections.abc import Callable

from oracles.ops.gather import Gather, GatherNd, Index, Read, Take, Where, Window
from oracles.tensor_type import TensorType
from strategies import regions
from strategies.builder import Builder, Value
from strategies.operands import broadcastable, condition
from strategies.recipe import Recipe, recipe
from strategies.steps import add_step

RegionOf = Callable[[Builder, Value, bool], regions.Region]

# They count positions, or must match the size with a fixed one.
_USING_A_SIZE = {"slice": 5, "binary": 7, "broadcast": 1, "concat": 1, "reshape": 1, "reduce": 1}


def _read(kind: type[Read], region_of: RegionOf) -> Recipe:
    def read(build: Builder, x: Value) -> Value:
        region = region_of(build, x, False)
        return build.add(kind, x, *region.indices, **region.attributes)

    return read


@recipe("gather", 3)
def index(build: Builder, x: Value) -> Value:
    """NumPy's rules for placing axes only differ from simpler ones at rank 3 and above."""
    if x.rank < 4 and build.choose.chance(30):
        x = build.keep(build.argument(TensorType(x.dtype, build.shape(build.choose.between(3, 4)))))
    return _read(Index, regions.advanced_key)(build, x)


@recipe("gather", 3, makes="index")
def mask(build: Builder, x: Value) -> Value:
    """The size of a selection depends on data, which shows only in a step that uses it."""
    selection = _read(Index, regions.mask_key)(build, x)
    return (add_step(build, selection, _USING_A_SIZE) if build.choose.chance(80) else None) or selection


@recipe("gather", 1)
def where(build: Builder, x: Value) -> Value:
    return build.add(Where, condition(build, x), *build.choose.shuffled([x, broadcastable(build, x.dtype, x.shape)]))


recipe("gather", 4, "slice", makes="index")(_read(Index, regions.basic_key))
recipe("gather", 2, "gather")(_read(Gather, regions.along_axis))
recipe("gather", 3, "take")(_read(Take, regions.whole_slices))
recipe("gather", 2, "gather_nd")(_read(GatherNd, regions.index_tuples))
recipe("gather", 3, "window")(_read(Window, regions.window))
