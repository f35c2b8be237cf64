"""Batches for one kernel: short programs around one function, at the sizes and layouts where kernels go wrong."""

from collections.abc import Collection
from dataclasses import replace

from oracles.dtypes import FLOATS, DType
from strategies.choices import Choices
from strategies.features import Features
from strategies.mixing import focused
from strategies.recipe import recipes_of


def _around(*edges: int) -> tuple[int, ...]:
    return tuple(edge + step for edge in edges for step in (-1, 0, 1))


# With their weights, and the percent of the axes that get one.
_SIZES = {
    ((), 0): 15,
    (_around(8, 16, 32), 60): 25,
    ((*_around(32, 64, 128), 96, 100), 60): 25,
    (_around(128, 256, 512), 40): 15,
    (_around(1024, 2048, 4096), 35): 10,
    ((16, 32, 48, 64, 128), 88): 10,  # many kernels take only whole tiles
}
_DTYPES: dict[DType, int] = {
    "float32": 40, "float16": 16, "bfloat16": 14, "float64": 8, "int32": 7, "int64": 5,
    "complex64": 3, "int8": 2, "uint8": 2, "int16": 1, "bool": 2, "complex128": 1,
}  # fmt: skip
_VIEWS = {"transpose": 2, "slice": 3, "broadcast": 1}
_CONTEXTS = {"plain": 68, "any": 14, "vmap": 7, "derivative": 11}


def for_kernel(
    choose: Choices, features: Features, operations: Collection[str], dtypes: tuple[DType, ...], in_place: bool
) -> Features:
    """`operations` are those that can be spelled with the function, which may be one that writes `in_place`."""
    context = choose.weighted(_CONTEXTS)
    features = replace(features, in_place=100 if in_place else features.in_place // 3)
    if context == "any":
        return focused(features, operations, dtypes)
    dtype = choose.pick(dtypes) if dtypes else choose.weighted(_DTYPES)
    own = dict.fromkeys(recipes_of(operations), 12)
    sizes, share = choose.weighted(_SIZES)
    if context == "derivative":
        dtype = dtype if dtype in FLOATS or dtypes else "float32"
    if context != "plain":  # the reference loops over lanes and directions
        sizes, share = _around(8, 16), 20
    return replace(
        features,
        recipes=own | _VIEWS,
        opening=own if context == "plain" else {context: 1},
        dtypes=(dtype,),
        long_sizes=sizes,
        long_share=share,
        room=9000 if context == "plain" else features.room,
        free_room=130 if context == "plain" else features.free_room,
        lengths=(1, 1, 1, 2, 3),
        empty=choose.chance(20),
        special_values=context != "derivative" and choose.chance(40),
        layouts=choose.chance(45),
        misuse=False,
    )
