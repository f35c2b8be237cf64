"""Programs that are rebuilt from a sketch, mutated or enumerated."""

from random import Random

import pytest

from harness.explore.identity import structure_digest
from strategies.assembly import rebuilt
from strategies.batches import batch_features
from strategies.choices import Choices
from strategies.features import FAMILIES
from strategies.mutation import EDITS, MOST_MOVES, mutant
from strategies.wirings import Wire, for_wirings, wired, wiring_at, wirings
from tests.oracles import corpus


def seeded(seed):
    return Choices(Random(seed).randrange)


@pytest.fixture(scope="module")
def parents():
    return corpus.drafts()[::6]


def test_a_sketch_builds_its_program_again(parents):
    for seed, parent in enumerate(parents):
        assert structure_digest(rebuilt(seeded(seed), parent.sketch).program) == structure_digest(parent.program)


def test_mutants_are_valid_and_mostly_new(parents):
    sketches = [parent.sketch for parent in parents]
    pairs = [(parent, mutant(seeded(seed), parent.sketch, sketches)) for seed, parent in enumerate(parents)]
    made = [(parent, child) for parent, child in pairs if child]
    assert len(made) > 0.9 * len(parents)
    assert sum(bool(child.expand(1)) for _, child in made) > 0.9 * len(made)
    assert sum(structure_digest(a.program) != structure_digest(b.program) for a, b in made) > 0.8 * len(made)


def test_a_mutant_leaves_out_what_its_target_cannot_run(parents):
    mapped = [parent.sketch for parent in parents if any(move.recipe == "vmap" for move in parent.sketch.moves)]
    children = [mutant(seeded(seed), sketch, mapped, ["vmap"]) for seed, sketch in enumerate(mapped)]
    recipes = {move.recipe for child in children if child for move in child.sketch.moves}
    assert recipes
    assert "vmap" not in recipes


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.__name__)
def test_each_edit_changes_programs(parents, edit):
    changed = 0
    for seed, (parent, other) in enumerate(zip(parents[:40], parents[40:], strict=False)):
        child = rebuilt(seeded(seed), edit(seeded(seed), parent.sketch, other.sketch))
        changed += bool(child) and structure_digest(child.program) != structure_digest(parent.program)
    assert changed >= 10


def test_generations_of_mutants_stay_short(parents):
    sketch, others = parents[0].sketch, [parent.sketch for parent in parents]
    for seed in range(150):
        sketch = child.sketch if (child := mutant(seeded(seed), sketch, others)) else sketch
        assert 1 <= len(sketch.moves) <= MOST_MOVES


@pytest.mark.parametrize(("length", "places"), [(2, 8 * 125), (3, 8 * 812)])
def test_every_short_wiring_gets_its_turn(length, places):
    assert {wiring_at(5, place) for place in range(places)} >= set(wirings(length))


def test_steps_that_share_no_value_are_no_wiring():
    copy = Wire("any_copy", 0, None)
    assert (copy, Wire("write_from", 1, 2)) in wirings(2)
    assert (copy, Wire("write_number", 1, None)) not in wirings(2)


def test_every_wiring_of_two_steps_can_be_built_and_is_valid():
    def builds(wiring, seed):
        draft = wired(seeded(seed), for_wirings(seeded(seed), batch_features(1, seed, FAMILIES)), wiring)
        return draft and draft.expand(1)

    assert [wiring for wiring in wirings(2) if not any(builds(wiring, seed) for seed in range(20))] == []


def test_a_wiring_that_uses_a_view_after_a_write_gives_a_valid_program_or_none():
    wiring = (Wire("any_view", 0, None), Wire("write_number", 0, None), Wire("updated_from", 2, 2))
    features = batch_features(1, 1, FAMILIES)
    drafts = [wired(seeded(seed), for_wirings(seeded(seed), features), wiring) for seed in range(200)]
    assert None in drafts
    assert sum(bool(draft and draft.expand(1)) for draft in drafts) > 100
