"""Add steps by the batch's recipes, to a program or to a body."""

from strategies.builder import Builder, DoesNotFitError, Value, need
from strategies.recipe import RECIPES, Recipe

ATTEMPTS = 4  # recipes tried for one step
_AGAIN = 18  # percent


def next_recipe(build: Builder, recipes: dict[str, int]) -> Recipe:
    """Now and then the last one again. Compilers merge two steps of a kind, and models stack their layers."""
    if build.recipe not in recipes or not build.choose.chance(_AGAIN):
        build.recipe = build.choose.weighted(recipes)
    return RECIPES[build.recipe].add


def add_step(build: Builder, subject: Value, recipes: dict[str, int]) -> Value | None:
    for _ in range(ATTEMPTS):
        try:
            return build.keep(next_recipe(build, recipes)(build, subject))
        except DoesNotFitError:
            continue
    return None


def fill_body(build: Builder, start: Value) -> Value:
    """A few steps that start from one value. Returns the last result."""
    result = start
    for _ in range(build.choose.pick((1, 2, 1, 2, 3))):
        result = add_step(build, result, build.features.recipes) or result
    need(result is not start)
    return result
