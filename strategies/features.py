"""The ingredients that one batch of programs may use.

Each batch leaves most of them out. A bug that needs three ingredients together is then met far sooner than when
every program draws from all of them, and one noisy bug cannot spoil every program.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

from oracles.case import Settings
from oracles.dtypes import FLOATS, DType
from oracles.ops.addressing import Bounds
from oracles.ops.base import Family
from strategies.choices import Choices

FAMILIES: tuple[Family, ...] = get_args(Family)
LaterCalls = Literal["data", "layout", "size"]

# Sizes either side of vector widths, of the int8 and uint8 ranges, and of the thresholds where kernels are swapped.
SIZE_CLASSES = {
    "small": (),
    "vector": (7, 8, 9, 15, 16, 17, 31, 32, 33, 64),
    "byte": (127, 128, 129, 130, 255, 256, 257, 300),
    "huge": (4095, 4096, 4097, 32767, 32768, 32769, 50000),
}
_SIZE_WEIGHTS = {"small": 50, "vector": 34, "byte": 11, "huge": 5}
_DTYPE_WEIGHTS: dict[DType, int] = {
    "float32": 42, "float64": 10, "int32": 9, "int64": 6, "float16": 6, "bfloat16": 6,
    "complex64": 5, "complex128": 2, "int8": 4, "int16": 3, "uint8": 3, "bool": 4,
}  # fmt: skip
_INDEX_WEIGHTS: dict[DType, int] = {"int64": 48, "int32": 32, "int8": 8, "int16": 6, "uint8": 6}

# The kinds of step, with their usual weights. `strategies.programs` has a recipe for each.
_RECIPES: dict[Family | None, dict[str, int]] = {
    None: {
        "reshape": 2, "transpose": 2, "flip": 1, "broadcast": 2, "concat": 1, "cast": 1, "copy": 1,
        "unary": 2, "binary": 4, "reduce": 3,
    },
    "gather": {"slice": 4, "index": 3, "mask": 3, "gather": 2, "take": 3, "gather_nd": 2, "window": 2, "where": 1},
    "update": {
        "assign_slice": 5, "assign": 2, "assign_mask": 1, "scatter": 3, "put": 3, "scatter_nd": 2,
        "put_window": 1, "masked_fill": 1, "segment": 2,
    },
    "matmul": {"matmul": 7, "einsum": 3, "tensordot": 2, "addmm": 3},
    "vmap": {"vmap": 7},
}  # fmt: skip


class Theme(NamedTuple):
    """A kind of program that a wide mix of steps seldom gives. A few other steps join those that it names."""

    percent: int  # of the batches
    family: Family
    opening: dict[str, int]
    others: dict[str, int]
    sizes: dict[str, int] = _SIZE_WEIGHTS


# Several writes and views of the same few tensors.
_MEMORY = Theme(17, "update", {"assign_slice": 10}, {"slice": 3})
_THEMES = (
    _MEMORY,
    # A product with the arithmetic that compilers fuse into it, at the sizes where they change kernels.
    Theme(
        9, "matmul", _RECIPES["matmul"], {"binary": 14, "reduce": 8}, {"small": 3, "vector": 3, "byte": 1, "huge": 3}
    ),
    # Work on a tensor whose size depends on data.
    Theme(4, "gather", {"mask": 8}, {"slice": 5, "binary": 3}),
)


@dataclass(frozen=True)
class Features:
    recipes: dict[str, int]
    opening: dict[str, int]  # the recipes of the requested families; every program has one of them
    dtypes: tuple[DType, ...]
    index_dtypes: tuple[DType, ...]
    bounds: tuple[Bounds, ...]
    long_sizes: tuple[int, ...]
    common_size: int | None  # most axes get this, since swapped axes show only where their sizes are equal
    empty: bool  # sizes of 0
    in_place: int  # percent of updates
    special_values: bool  # NaN, infinities and integer extremes
    layouts: bool  # strided and overlapping inputs
    later_calls: LaterCalls
    settings: Settings
    misuse: bool  # invalid programs, which must raise
    # Operations at which a program stops growing, those in bodies and those that make operands included.
    lengths: tuple[int, ...] = (1, 3, 4, 4, 5, 5, 5, 6, 6, 7, 8, 12)
    long_share: int = 28  # percent of the axes, where there are long sizes
    room: int = 2000  # elements that a tensor may have, at the least
    free_room: int = 4  # the same for the axes that a product adds

    @property
    def max_elements(self) -> int:
        return max(self.room, 6 * max(self.long_sizes, default=0))


def _some_of(choose: Choices, recipes: dict[str, int], percent: int) -> dict[str, int]:
    kept = {name: weight for name, weight in recipes.items() if choose.chance(percent)}
    return kept or {choose.weighted(recipes): 4}


def _choose_theme(choose: Choices, wanted: list[Family]) -> Theme | None:
    luck = choose.below(100)
    for theme in _THEMES:
        luck -= theme.percent
        if luck < 0:
            return theme if theme.family in wanted else None
    return None


def choose_features(choose: Choices, families: Collection[Family] = FAMILIES) -> Features:
    wanted = [family for family in FAMILIES if family in families]
    theme = _choose_theme(choose, wanted)
    about_memory = theme is _MEMORY
    opening: dict[str, int] = {}
    if theme:
        opening = (_some_of(choose, _RECIPES["update"], 12) if about_memory else {}) | theme.opening
        recipes = opening | _some_of(choose, _RECIPES[None], 20) | theme.others
    else:
        for family in [family for family in wanted if choose.chance(55)] or [choose.pick(wanted)]:
            opening |= _some_of(choose, _RECIPES[family], 50)
        recipes = opening | _some_of(choose, _RECIPES[None], 40)
    size_class = choose.weighted(theme.sizes if theme else _SIZE_WEIGHTS)
    dtypes = [choose.weighted(_DTYPE_WEIGHTS) for _ in range(2)]
    if not about_memory and size_class != "huge" and choose.chance(33):
        recipes |= {"derivative": sum(recipes.values()), "detach": choose.chance(30)}
        dtypes[0] = choose.pick(("float32", "float32", "float32", "float64", "float16", "bfloat16"))
    later_calls: LaterCalls = choose.weighted({"data": 80, "layout": 30 if about_memory else 6, "size": 9})
    return Features(
        recipes=recipes,
        opening=opening,
        dtypes=(dtypes[0], *dtypes),
        index_dtypes=tuple(choose.weighted(_INDEX_WEIGHTS) for _ in range(2)),
        bounds=choose.weighted({("inside",): 45, ("inside", "wrap"): 35, ("wrap", "clip", "clip", "drop"): 20}),
        long_sizes=SIZE_CLASSES[size_class],
        common_size=choose.pick((2, 3, 3, 4)) if choose.chance(30) else None,
        empty=choose.chance(14),
        in_place=choose.pick((50, 75, 95) if about_memory else (0, 30, 60, 90)),
        special_values="derivative" not in recipes,
        layouts=later_calls == "layout" or choose.chance(25),
        later_calls=later_calls,
        settings=Settings(
            threads=choose.pick((1, 1, 2)),
            onednn=choose.pick((None, True, True, False)),
            dynamic=later_calls == "size" and choose.chance(60),
        ),
        misuse=len(wanted) == len(FAMILIES) and choose.chance(1),
    )


# Every other operation has a recipe of its own name.
_RECIPES_OF = {
    "index": ("slice", "index", "mask"),
    "assign": ("assign_slice", "assign", "assign_mask"),
    "constant": ("binary",),
    "detach": ("detach", "derivative"),
    **dict.fromkeys(("grad", "vjp", "jvp", "jacobian"), ("derivative",)),
}


def recipes_of(operations: Collection[str]) -> list[str]:
    return sorted({recipe for name in operations for recipe in _RECIPES_OF.get(name, (name,))})


def focused(features: Features, operations: Collection[str], dtypes: tuple[DType, ...]) -> Features:
    """`features`, with a third of the steps going to `operations`, in whatever context the batch has."""
    wanted = recipes_of(operations)
    features = replace(features, misuse=False, dtypes=dtypes or features.dtypes)
    if "derivative" in wanted:
        floats = tuple(dtype for dtype in features.dtypes if dtype in FLOATS) or ("float32",)
        sizes = () if features.long_sizes == SIZE_CLASSES["huge"] else features.long_sizes
        features = replace(features, dtypes=floats, long_sizes=sizes, special_values=False)
    if not wanted:
        return features
    weight = math.ceil(sum(features.recipes.values()) / 2 / len(wanted))
    recipes = features.recipes | {name: features.recipes.get(name, 0) + weight for name in wanted}
    return replace(
        features,
        recipes=recipes,
        opening={name: recipes[name] for name in (*wanted, "vmap", "derivative") if name in recipes},
    )
