"""The table of recipes. Each adds a step, with whatever operands it needs, to a value. The family modules fill it."""

from collections.abc import Callable, Collection
from typing import NamedTuple, TypeVar

from oracles.ops.base import Family
from strategies.builder import Builder, Value

Recipe = Callable[[Builder, Value], Value]
AnyRecipe = TypeVar("AnyRecipe", bound=Recipe)


class Entry(NamedTuple):
    add: Recipe
    family: Family | None
    weight: int  # within its family; with 0, a batch has it only when it asks for it by name
    makes: tuple[str, ...]  # the operations for which `--op` turns to it


RECIPES: dict[str, Entry] = {}


def recipe(family: Family | None, weight: int, name: str = "", makes: str = "") -> Callable[[AnyRecipe], AnyRecipe]:
    """Without a `name` it has the function's, and without `makes` it makes the operation of its name."""

    def register(function: AnyRecipe) -> AnyRecipe:
        own = name or function.__name__
        RECIPES[own] = Entry(function, family, weight, tuple((makes or own).split()))
        return function

    return register


def weights_of(family: Family | None) -> dict[str, int]:
    return {name: entry.weight for name, entry in RECIPES.items() if entry.family == family and entry.weight}


def recipes_of(operations: Collection[str]) -> list[str]:
    return sorted(name for name, entry in RECIPES.items() if not set(entry.makes).isdisjoint(operations))
