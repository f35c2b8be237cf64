"""Strategies for whole programs and cases."""

from collections.abc import Collection
from random import Random

from hypothesis import assume
from hypothesis import strategies as st

from oracles.case import Case
from oracles.ops.base import Family
from strategies.assembly import Assembly, finished
from strategies.builder import Builder
from strategies.choices import Choices
from strategies.draft import Draft
from strategies.features import FAMILIES, Features
from strategies.misuse import mistaken
from strategies.mixing import choose_features
from strategies.steps import ATTEMPTS, next_recipe

_SEEDS = st.binary(min_size=4, max_size=4)


def _grow(assembly: Assembly) -> None:
    """Add steps, mostly as a chain."""
    build = assembly.build
    choose, features = build.choose, build.features
    size = choose.pick(features.lengths)
    opening = choose.pick((0, 0, 1, 1, 2)) if size > 3 else 0
    for number in range(size + ATTEMPTS):
        back = choose.below(len(build.pool)) if choose.chance(30) else 0
        recipes = features.opening if number == opening else features.recipes
        for _ in range(ATTEMPTS):
            subject = build.pool[-1 - back % len(build.pool)]  # an attempt that fails may shorten the pool
            if assembly.add(next_recipe(build, recipes), subject, returned=choose.chance(15)):
                break
        if number >= opening and assembly.operations() >= size:
            break


def new_draft(choose: Choices, features: Features) -> Draft | None:
    if features.misuse:
        build = Builder(choose, features)
        result = mistaken(build)
        return finished(build, [] if result.name in build.inputs else [result.name])
    assembly = Assembly(choose, features)
    _grow(assembly)
    return assembly.draft()


@st.composite
def drafts(draw: st.DrawFn, features: Features) -> Draft:
    """Programs made of `features`. They shrink towards fewer steps, smaller shapes and plainer operands."""
    draft = new_draft(Choices.drawn(draw), features)
    assume(draft)
    assert draft
    return draft


@st.composite
def cases(draw: st.DrawFn, *, families: Collection[Family] = FAMILIES, data_sets: int = 3) -> Case:
    """Valid cases built from `families`, each with up to `data_sets` calls. They shrink as `drafts` do."""
    features = choose_features(Choices(Random(draw(_SEEDS)).randrange), families)
    expanded = draw(drafts(features)).expand(data_sets)
    assume(expanded)
    assert expanded
    return expanded[0]
