"""Choose the features of a batch.

Each batch leaves most ingredients out. A bug that needs three of them together is then met far sooner than when
every program draws from all of them, and one noisy bug cannot spoil every program.
"""

import math
from collections.abc import Collection
from dataclasses import replace

from oracles.case import Settings
from oracles.dtypes import FLOATS, ORDERED, WIDEST, DType
from oracles.ops.addressing import Bounds
from oracles.ops.base import Family
from strategies import attention, gather, loops, matmul, order, training, transform, update, views  # noqa: F401
from strategies.choices import Choices
from strategies.features import FAMILIES, SIZE_CLASSES, Features, LaterCalls
from strategies.recipe import RECIPES, recipes_of, weights_of

# These join some of the others in a batch, seldom more than one at a time.
_GUESTS: tuple[Family, ...] = ("order", "layout", "attention", "loop", "training")
_GUEST_SHARE = 12  # percent
_GUEST_WEIGHT = 2
_DEFAULTS_SHARE = 7  # percent, for each flag
_SIZE_WEIGHTS = {"small": 50, "vector": 34, "byte": 11, "huge": 5}
_DTYPE_WEIGHTS: dict[DType, int] = {
    "float32": 42, "float64": 10, "int32": 9, "int64": 6, "float16": 6, "bfloat16": 6,
    "complex64": 5, "complex128": 2, "int8": 4, "int16": 3, "uint8": 3, "bool": 4,
}  # fmt: skip
_INDEX_WEIGHTS: dict[DType, int] = {"int64": 48, "int32": 32, "int8": 8, "int16": 6, "uint8": 6}
_BOUNDS_WEIGHTS: dict[tuple[Bounds, ...], int] = {
    ("inside",): 42,
    ("inside", "wrap"): 33,
    ("wrap", "clip", "clip", "drop", "drop", "drop"): 25,
}


def _some_of(choose: Choices, recipes: dict[str, int], percent: int) -> dict[str, int]:
    kept = {name: weight for name, weight in recipes.items() if choose.chance(percent)}
    return kept or {choose.weighted(recipes): 4}


def _of_dtypes(features: Features, usable: Collection[DType]) -> Features:
    return replace(features, dtypes=tuple(dtype for dtype in features.dtypes if dtype in usable) or ("float32",))


def _fitted_to(features: Features, recipes: Collection[str]) -> Features:
    """With the dtypes and data that `recipes` need."""
    families = {RECIPES[name].family for name in recipes}
    if "derivative" in recipes or "training" in families:
        sizes = () if features.long_sizes == SIZE_CLASSES["huge"] else features.long_sizes
        features = replace(features, long_sizes=sizes, special_values=False)
    if families & {"attention", "training"}:
        return _of_dtypes(features, FLOATS)
    return _of_dtypes(features, (*ORDERED, "bool")) if "order" in families else features


def _with_defaults(choose: Choices, features: Features) -> Features:
    """Programs mostly run with flags that prove a compiler ran, or that give 64 bits. Most people set none of them."""
    if choose.chance(_DEFAULTS_SHARE):
        return replace(features, settings=features.settings.replace(any_python=True))
    if features.ordered_indices or not choose.chance(_DEFAULTS_SHARE):  # what orders gives int64
        return features
    narrow = without(features, WIDEST)
    indices = tuple("int32" if dtype == "int64" else dtype for dtype in features.index_dtypes)
    return replace(narrow, index_dtypes=indices, settings=features.settings.replace(x32=True))


def choose_features(choose: Choices, families: Collection[Family] = FAMILIES) -> Features:
    wanted = [family for family in FAMILIES if family in families]
    chosen = [family for family in wanted if choose.chance(_GUEST_SHARE if family in _GUESTS else 50)]
    chosen = chosen or [choose.pick(wanted)]
    models = [family for family in wanted if family in _GUESTS and family != "training"]
    if "training" in chosen and models and choose.chance(50):  # what people train has loops, attention and sorts
        chosen.append(choose.pick(models))
    mixes = {family: _some_of(choose, weights_of(family), 50) for family in chosen}
    guests = [family for family in chosen if family in _GUESTS]
    opening = {name: weight for family in guests or chosen for name, weight in mixes[family].items()}
    recipes = {name: weight for mix in mixes.values() for name, weight in mix.items()}
    # A guest comes seldom, so it must also meet itself, and get into the bodies of transforms.
    recipes |= {name: _GUEST_WEIGHT * weight for family in guests for name, weight in mixes[family].items()}
    recipes |= _some_of(choose, weights_of(None), 40)
    size_class = choose.weighted(_SIZE_WEIGHTS)
    dtypes = [choose.weighted(_DTYPE_WEIGHTS) for _ in range(2)]
    if size_class != "huge" and choose.chance(28):
        recipes |= {"derivative": sum(recipes.values()), "detach": choose.chance(30)}
        dtypes[0] = choose.pick(("float32", "float32", "float32", "float64", "float16", "bfloat16"))
    later_calls: LaterCalls = choose.weighted({"data": 80, "layout": 8, "size": 9})
    features = Features(
        recipes=recipes,
        opening=opening,
        dtypes=(dtypes[0], *dtypes),
        index_dtypes=tuple(choose.weighted(_INDEX_WEIGHTS) for _ in range(2)),
        bounds=choose.weighted(_BOUNDS_WEIGHTS),
        long_sizes=SIZE_CLASSES[size_class],
        common_size=choose.pick((2, 3, 3, 4)) if choose.chance(35) else None,
        empty=choose.chance(14),
        in_place=choose.pick((0, 30, 60, 90)),
        special_values="derivative" not in recipes,
        layouts=later_calls == "layout" or choose.chance(25),
        later_calls=later_calls,
        settings=Settings(
            threads=choose.pick((1, 1, 2)),
            onednn=choose.pick((None, True, True, False)),
            dynamic=later_calls == "size" and choose.chance(60),
        ),
        misuse=set(wanted) >= set(FAMILIES).difference(_GUESTS) and choose.chance(2),
        ordered_indices=any(RECIPES[name].family == "order" for name in recipes),
    )
    return _fitted_to(_with_defaults(choose, features), recipes)


def focused(features: Features, operations: Collection[str], dtypes: tuple[DType, ...]) -> Features:
    """`features`, with a third of the steps going to `operations`, in whatever context the batch has."""
    return favouring(features, recipes_of(operations), dtypes)


def favouring(features: Features, wanted: Collection[str], dtypes: tuple[DType, ...] = ()) -> Features:
    """The same for the recipes `wanted`."""
    features = _fitted_to(replace(features, misuse=False, dtypes=dtypes or features.dtypes), wanted)
    if "derivative" in wanted:
        features = _of_dtypes(features, FLOATS)
    if not wanted:
        return features
    weight = math.ceil(sum(features.recipes.values()) / 2 / len(wanted))
    recipes = features.recipes | {name: features.recipes.get(name, 0) + weight for name in wanted}
    return replace(
        features,
        recipes=recipes,
        opening={name: recipes[name] for name in (*wanted, "vmap", "derivative") if name in recipes},
    )


def without(features: Features, kinds: Collection[str]) -> Features:
    """`kinds` are recipes, dtypes, bounds, "huge", "empty", "layouts", "misuse" or "reducing_writes"."""
    if "huge" in kinds and features.long_sizes == SIZE_CLASSES["huge"]:
        features = replace(features, long_sizes=SIZE_CLASSES["vector"])
    if "layouts" in kinds:
        features = replace(features, layouts=False, later_calls="size" if features.later_calls == "size" else "data")
    recipes, opening = (
        {name: weight for name, weight in weights.items() if name not in kinds}
        for weights in (features.recipes, features.opening)
    )
    return replace(
        _of_dtypes(features, [dtype for dtype in features.dtypes if dtype not in kinds]),
        recipes=recipes or features.recipes,
        opening=opening or recipes or features.opening,
        bounds=tuple(mode for mode in features.bounds if mode not in kinds),
        index_dtypes=tuple(dtype for dtype in features.index_dtypes if dtype not in kinds) or ("int64",),
        empty=features.empty and "empty" not in kinds,
        masked_keys="mask" not in kinds,
        plain_writes="reducing_writes" in kinds,
        misuse=features.misuse and "misuse" not in kinds,
    )
