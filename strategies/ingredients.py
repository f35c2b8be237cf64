"""The ingredients whose odds a run may change, by how often its new causes have needed each."""

from collections.abc import Iterable, Mapping

from strategies.features import FAMILIES

# By the trait that shows that a program has it.
_INGREDIENTS = {
    **{f"{family}-family": family for family in FAMILIES},
    **{f"dtype={name}": name for name in ("integer", "half", "complex")},
    **dict.fromkeys(("empty", "no-lanes"), "empty"),
    **dict.fromkeys(("strided", "shared"), "layouts"),
    **dict.fromkeys(("resized", "dynamic"), "resized"),
    **{name: name for name in ("vmap", "derivative", "long", "in-place")},
}
INGREDIENTS = tuple(dict.fromkeys(_INGREDIENTS.values()))

Yields = Mapping[str, float]  # each multiplies the odds of an ingredient


def ingredients_among(traits: Iterable[str]) -> set[str]:
    return {_INGREDIENTS[trait] for trait in traits if trait in _INGREDIENTS}
