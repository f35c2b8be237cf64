"""Add steps by the batch's recipes, to a program or to a body."""

from strategies.builder import Builder, DoesNotFitError, Value, need
from strategies.recipe import RECIPES

ATTEMPTS = 4  # recipes tried for one step


def add_step(build: Builder, subject: Value, recipes: dict[str, int]) -> Value | None:
    for _ in range(ATTEMPTS):
        try:
            return build.keep(RECIPES[build.choose.weighted(recipes)].add(build, subject))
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
