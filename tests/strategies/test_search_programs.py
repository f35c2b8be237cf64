"""Programs that are enumerated."""

from random import Random

import pytest

from strategies.batches import batch_features
from strategies.choices import Choices
from strategies.features import FAMILIES
from strategies.wirings import Wire, for_wirings, wired, wiring_at, wirings


def seeded(seed):
    return Choices(Random(seed).randrange)


@pytest.mark.parametrize(("length", "places"), [(2, 8 * 125), (3, 8 * 812)])
def test_every_short_wiring_gets_its_turn(length, places):
    assert {wiring_at(5, place) for place in range(places)} >= set(wirings(length))


def test_steps_that_share_no_value_are_no_wiring():
    copy = Wire("copy", 0, None)
    assert (copy, Wire("write_from", 1, 2)) in wirings(2)
    assert (copy, Wire("write_number", 1, None)) not in wirings(2)


def test_every_wiring_of_two_steps_can_be_built_and_is_valid():
    def builds(wiring, seed):
        draft = wired(seeded(seed), for_wirings(seeded(seed), batch_features(1, seed, FAMILIES)), wiring)
        return draft and draft.expand(1)

    assert [wiring for wiring in wirings(2) if not any(builds(wiring, seed) for seed in range(20))] == []


def test_a_wiring_that_uses_a_view_after_a_write_gives_a_valid_program_or_none():
    wiring = (Wire("view", 0, None), Wire("write_number", 0, None), Wire("updated_from", 2, 2))
    features = batch_features(1, 1, FAMILIES)
    drafts = [wired(seeded(seed), for_wirings(seeded(seed), features), wiring) for seed in range(200)]
    assert None in drafts
    assert sum(bool(draft and draft.expand(1)) for draft in drafts) > 100
