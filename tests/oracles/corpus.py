"""Seeded generated cases, drawn once and shared by the property tests."""

from dataclasses import replace
from functools import cache

from oracles.program import walk
from strategies.batches import batch, batch_features
from strategies.features import FAMILIES
from strategies.mixing import focused
from strategies.recipe import RECIPES, weights_of

SEED = 11
BATCHES = 70
EVERY_FAMILY = 50  # from this batch on, each has all the recipes of one of the rarer families
DATA_SETS = 4


def small_features(seed, number):
    """A campaign's features, at sizes that element loops can afford, with the rarest ones made more common."""
    rare = FAMILIES[-1 - number % 5] if number >= EVERY_FAMILY else None
    features = replace(
        batch_features(seed, number, [rare, "gather"] if rare else FAMILIES), long_sizes=(), misuse=False
    )
    if rare:
        features = focused(features, [made for name in weights_of(rare) for made in RECIPES[name].makes], ())
    if "derivative" in features.recipes:
        features = replace(features, recipes=features.recipes | {"derivative": 16, "vmap": 8, "detach": 4})
    return replace(features, bounds=("wrap", "clip", "drop")) if number % 4 == 0 else features


@cache
def drafts():
    return [draft for number in range(BATCHES) for draft in batch(SEED, number, small_features(SEED, number))]


@cache
def expanded():
    """Cases, each with what its calls must give."""
    return [found for draft in drafts() if (found := draft.expand(DATA_SETS))]


def operation_names(program):
    return {step.op for step, _ in walk(program.steps)}
