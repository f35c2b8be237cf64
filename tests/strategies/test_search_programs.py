"""Enumerated programs: every wiring gets its turn, and the program that is built from one is wired as it says."""

from collections import Counter
from random import Random

import pytest

from strategies import wirings as enumeration
from strategies.batches import batch_features
from strategies.choices import Choices
from strategies.features import FAMILIES
from strategies.wirings import Wire, for_wirings, wired, wired_batch, wiring_at, wirings

COPY, VIEW = Wire("copy", 0, None), Wire("view", 0, None)


def drafts_of(wiring, seeds):
    for seed in range(seeds):
        choose = Choices(Random(seed).randrange)
        yield wired(choose, for_wirings(choose, batch_features(1, seed, FAMILIES)), wiring)


@pytest.mark.parametrize(("length", "count", "places"), [(2, 125, 8 * 125), (3, 4056, 8 * 812)])
def test_every_short_wiring_gets_its_turn(length, count, places):
    met = {wiring for place in range(places) if len(wiring := wiring_at(5, place)) == length}
    assert (len(met), met) == (count, set(wirings(length)))


def test_the_lengths_take_turns_and_the_seed_decides_the_order():
    first = [wiring_at(5, place) for place in range(80)]
    assert Counter(map(len, set(first))) == {2: 10, 3: 50, 4: 20}
    assert wiring_at(6, 1) != first[1]


def test_batches_go_through_the_places_in_order_and_leave_none_out(monkeypatch):
    monkeypatch.setattr(enumeration, "wiring_at", lambda seed, place: f"place {place}")
    monkeypatch.setattr(enumeration, "wired", lambda choose, features, wiring: (choose.below(2), wiring))
    places = [place for number in range(3) for _, place in wired_batch(5, number, None)]
    assert places == [f"place {place}" for place in range(57)]


def test_steps_that_share_no_value_are_no_wiring():
    assert (COPY, Wire("write_from", 1, 2)) in wirings(2)
    assert (COPY, Wire("write_number", 1, None)) not in wirings(2)


def test_every_wiring_of_two_steps_can_be_built_and_is_valid():
    assert [each for each in wirings(2) if not any(draft and draft.expand(1) for draft in drafts_of(each, 20))] == []


@pytest.mark.parametrize(
    ("wiring", "written", "read"),
    [
        ((VIEW, Wire("write_number", 2, None)), {0}, set()),
        ((COPY, Wire("write_number", 2, None)), set(), {0}),
        ((COPY, Wire("write_from", 1, 2)), {1}, {0}),
        ((COPY, Wire("write_from", 2, 1)), set(), {0, 1}),
        ((VIEW, Wire("write_from", 2, 1)), {0}, {1}),
        ((VIEW, Wire("updated_from", 1, 2)), set(), {0, 1}),
    ],
)
def test_a_program_writes_and_reads_the_inputs_that_its_wiring_names(wiring, written, read):
    """Values 0 and 1 are the inputs, and 2 is the first step's result."""
    drafts = list(filter(None, drafts_of(wiring, 30)))
    assert len(drafts) > 15
    for draft in drafts:
        both = list(draft.roles)[:2]
        used = {number for number, name in enumerate(both) if name in draft.program.inputs}
        changed = {number for number, name in enumerate(both) if name in draft.blank.typing.memory.written}
        assert (changed, used - changed) == (written, read)


def test_a_wiring_that_uses_a_view_after_a_write_gives_a_valid_program_or_none():
    drafts = list(drafts_of((VIEW, Wire("write_number", 0, None), Wire("updated_from", 2, 2)), 100))
    assert None in drafts
    assert sum(map(bool, drafts)) > 50
    assert all(draft.expand(1) for draft in drafts if draft)
