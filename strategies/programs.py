"""Strategies for whole programs and cases."""

from collections.abc import Collection
from random import Random

from hypothesis import assume
from hypothesis import strategies as st

from oracles.case import Case
from oracles.ops.base import Family
from oracles.program import Program, walk
from oracles.rewrite import pruned
from oracles.tensor_type import TensorType
from strategies.builder import Builder, Value
from strategies.choices import Choices
from strategies.draft import Draft
from strategies.features import FAMILIES, Features
from strategies.misuse import mistaken
from strategies.mixing import choose_features
from strategies.steps import ATTEMPTS, add_step

_RANK_WEIGHTS = {2: 38, 1: 22, 3: 26, 4: 8, 0: 3, 5: 3}
_SEEDS = st.binary(min_size=4, max_size=4)


def _fresh_subject(build: Builder) -> Value:
    dtype = build.choose.pick(build.features.dtypes)
    return build.keep(build.argument(TensorType(dtype, build.shape(build.choose.weighted(_RANK_WEIGHTS)))))


def _grow(build: Builder) -> list[Value]:
    """Add steps, mostly as a chain, and return their results."""
    choose, features = build.choose, build.features
    size = choose.pick(features.lengths)
    results: list[Value] = []
    opening = choose.pick((0, 0, 1, 1, 2)) if size > 3 else 0
    for number in range(size + ATTEMPTS):
        source = choose.weighted({"latest": 70, "earlier": 30}) if results else "fresh"
        usable = source == "latest" and results[-1].name not in build.memory.stale
        subject = results[-1] if usable else choose.pick(build.pool[::-1]) if results else _fresh_subject(build)
        if result := add_step(build, subject, features.opening if number == opening else features.recipes):
            results.append(result._replace(trues=None))
        if number >= opening and sum(step.op != "constant" for step, _ in walk(build.steps)) >= size:
            break
    return results


def build_program(build: Builder) -> Program:
    results = [mistaken(build)] if build.features.misuse else _grow(build)
    last_use = {name: number for number, step in enumerate(build.steps) for name in step.args if step.out}
    last_write = {step.args[0]: number for number, step in enumerate(build.steps) if not step.out}
    outputs = [
        name
        for name in dict.fromkeys(value.name for value in results)
        if name not in build.inputs
        and name not in build.memory.stale
        # A result that a later step consumes is mostly left inside, where a compiler is free to fuse it.
        and (last_use.get(name, -1) <= last_write.get(name, -1) or build.choose.chance(15))
    ]
    program = Program.model_construct(inputs=build.inputs, steps=tuple(build.steps), outputs=())
    return pruned(program, build.memory, [*outputs, *(value.name for value in build.held)], build.inputs)


@st.composite
def drafts(draw: st.DrawFn, features: Features, *, quick: bool = False) -> Draft:
    """Programs made of `features`. They shrink towards fewer steps, smaller shapes and plainer operands."""
    build = Builder(Choices.drawn_in_blocks(draw) if quick else Choices.drawn(draw), features)
    seed = build.choose.below(256) << 16 | build.choose.below(256) << 8 | build.choose.below(256)
    program = build_program(build)
    assume(program.steps and program.inputs)
    return Draft(program, build.roles, features, seed)


@st.composite
def cases(draw: st.DrawFn, *, families: Collection[Family] = FAMILIES, data_sets: int = 3) -> Case:
    """Valid cases built from `families`, each with up to `data_sets` calls. They shrink as `drafts` do."""
    features = choose_features(Choices(Random(draw(_SEEDS)).randrange), families)
    expanded = draw(drafts(features)).expand(data_sets)
    assume(expanded)
    assert expanded
    return expanded[0]
