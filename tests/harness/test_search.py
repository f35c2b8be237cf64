"""What a run learns from: the compilers' signals, the cheap stage, and where causes were found."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from harness.backends import backends
from harness.backends.backend import Switch
from harness.backends.targets import all_targets, pace_of, parse_target
from harness.campaign.feedback import Feedback
from harness.campaign.plan import Plan
from harness.check.case import check_case
from harness.explore.counts import Counts
from harness.explore.explorer import Explorer
from harness.explore.leads import Leads, essence
from harness.explore.packs import run_pack
from harness.explore.schedule import Schedule
from harness.explore.sketches import entry_of, parent_of
from harness.explore.turn import Parent, Turn
from harness.explore.ways import DRAWN, METHODS, Way, shares_of
from harness.explore.yields import IngredientYields
from oracles.errors import InputError
from oracles.verdict import Mismatch
from reports.corpus import FOUND, Corpus
from reports.history import History
from strategies.batches import batch, batch_features
from strategies.features import FAMILIES
from strategies.recipe import RECIPES
from tests.harness.shorthand import TORCH, case_of, member, read_run, step, tensorparity
from tests.harness.triaging import SHIPPED_CASES

JIT, INDUCTOR = parse_target("jax:cpu:jit"), parse_target("torch:cpu:inductor")
SCREENED = Way("enumerated", screened=True)


def of_steps(*steps):
    return case_of({"x": "float32[4]"}, steps, ["y"], {"x": [1, 2, 3, 4]})


COPIED = of_steps(step("copy", "c", "x"), step("unary", "y", "c", fn="neg"))
FLIPPED = of_steps(step("flip", "f", "x"), step("unary", "y", "f", fn="abs"))


@pytest.fixture(scope="module")
def parent():
    return Parent(batch(1, 1, batch_features(1, 1, FAMILIES))[0].sketch, frozenset({"take/at"}))


def test_a_stored_sketch_comes_back(parent):
    again = parent_of(entry_of(JIT, parent, ["a signal"]))
    assert (again.sketch.start, again.sketch.moves) == (parent.sketch.start, parent.sketch.moves)
    assert (again.sketch.features.dtypes, again.spellings) == (parent.sketch.features.dtypes, parent.spellings)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda sketch: sketch.update(start="xyz"), "sketch.start"),
        (lambda sketch: sketch.update(moves=[["gone", 0, "", False]]), "no recipe 'gone'"),
        (lambda sketch: sketch["features"].update(long_sizes=[10**12]), "long_sizes"),
        (lambda sketch: sketch["features"].update(recipes={}), "no program can be made"),
    ],
)
def test_a_sketch_that_cannot_be_built_is_refused(parent, damage, message):
    entry = entry_of(JIT, parent, ["a signal"])
    damage(entry.sketch)
    with pytest.raises(InputError, match=message):
        parent_of(entry)


def signals_of(pool, target, *switches):
    watch = Switch("", backends()[target.framework].watch(target))
    outcomes = list(run_pack(pool, target, [member(COPIED, target), member(FLIPPED, target)], (*switches, watch)))
    assert [outcome.verdict.mismatches for outcome in outcomes] == [[], []]
    return [" ".join(sorted(outcome.signals)) for outcome in outcomes]


def test_each_member_of_a_pack_gets_its_own_signals_from_xla(pool):
    copied, flipped = signals_of(pool, JIT)
    assert "negate" in copied
    assert "reverse" in flipped
    assert "reverse" not in copied


def test_each_member_of_a_pack_gets_its_own_signals_from_inductors_passes(pool):
    copied, flipped = signals_of(pool, INDUCTOR, backends()["torch"].shortcut(INDUCTOR))
    assert "remove_noop_ops clone" in copied
    assert "for neg" in copied
    assert "for neg" not in flipped


def screened(pool, case, screen=None):
    explorer = Explorer(pool, INDUCTOR, SCREENED)
    explorer.screening.switch = screen or explorer.screening.switch
    explorer._run([member(case, INDUCTOR)])
    counts = explorer.counts
    return len(counts.screened), counts.leads, len(counts.programs), len(explorer.mismatches)


def test_a_screened_program_that_passes_has_no_verdict(pool):
    assert screened(pool, COPIED) == (1, 0, 0, 0)


def test_a_lead_counts_once_the_real_target_shows_it(pool):
    assert screened(pool, SHIPPED_CASES["torch-inductor-two-clones-alias"]) == (1, 1, 1, 1)


def test_a_lead_that_the_real_target_does_not_show_is_no_mismatch(pool):
    wrong = Switch("", "def run(x):\n    raise RuntimeError('only in the cheap stage')")
    assert screened(pool, COPIED, wrong) == (1, 1, 1, 0)


def test_a_lead_is_cut_down_to_the_steps_that_it_needs(pool):
    steps = [step("flip", "f", "x"), step("unary", "n", "f", fn="neg"), step("copy", "a", "n"), step("copy", "b", "n")]
    case = case_of({"x": "float32[4]"}, steps, ["a", "b"], {"x": [1, 2, 3, 4]})
    screen = backends()["torch"].screen(INDUCTOR)
    (lead,) = check_case(pool, case, INDUCTOR, screen).mismatches
    needed = essence(pool, INDUCTOR, screen, case, lead)
    assert len(needed.program.steps) < len(steps)
    assert [found.kind for found in check_case(pool, needed, INDUCTOR).mismatches] == ["alias"]


def test_the_cheap_stage_compiles_again_for_inputs_that_come_to_share_memory(pool):
    case = SHIPPED_CASES["torch-compiled-alias-on-later-call"]
    assert check_case(pool, case, INDUCTOR, backends()["torch"].screen(INDUCTOR)).mismatches == []


def test_leads_of_one_kind_are_followed_ever_more_seldom_and_hide_no_other_kind():
    leads, rng, wrong = Leads(), Random(0), Mismatch("value", 0, "")
    followed = [leads.follows(rng, COPIED, wrong) for _ in range(1000)]
    assert followed[0]
    assert 0 < sum(followed[500:]) < sum(followed[:500]) < 12
    assert leads.follows(rng, FLIPPED, wrong)


def test_the_way_that_finds_gets_more_time_and_the_others_keep_a_floor():
    def turns(lucky):
        schedule, taken = Schedule([INDUCTOR], None, methods=METHODS), Counter()
        for _ in range(2000):
            taken[way := schedule.next_way(INDUCTOR, can_mutate=True)] += 1
            schedule.take(INDUCTOR, way)
            schedule.settle(INDUCTOR, 1.0, (), way)
            schedule.reward(INDUCTOR, way, finds=0.1 * (way == lucky))
        return taken

    even, uneven = turns(None), turns(SCREENED)
    assert uneven[SCREENED] > 2 * even[SCREENED]
    assert all(uneven[way] > 0.5 * even[way] > 0 for way in shares_of(INDUCTOR, METHODS))


def test_an_ingredient_is_favoured_when_causes_need_it_more_often_than_programs_have_it():
    yields = IngredientYields()
    yields.spend(100, {"empty": 5, "vmap": 50, "long": 50}, programs=100)
    for needed in 2 * [["empty", "vmap"], ["empty"], ["vmap"], []]:
        yields.reward(needed)
    factors = yields.factors()
    assert (factors["empty"] > 3, factors["vmap"], factors["long"]) == (True, 1, 0.5)


HAS = {
    "empty": lambda features: features.empty,
    "derivative": lambda features: "derivative" in features.recipes,
    "long": lambda features: bool(features.long_sizes),
    "layouts": lambda features: features.layouts,
    "resized": lambda features: features.later_calls == "size",
    "in-place": lambda features: features.in_place > 60,
    "complex": lambda features: "complex64" in features.dtypes,
    "loop": lambda features: any(RECIPES[name].family == "loop" for name in features.recipes),
}


@pytest.mark.parametrize("ingredient", HAS)
def test_a_yield_changes_how_many_batches_have_its_ingredient_and_never_to_none(ingredient):
    def batches(factor):
        return sum(HAS[ingredient](batch_features(1, n, FAMILIES, {ingredient: factor})) for n in range(300))

    assert 0 < batches(0.5) <= batches(1) < 0.8 * batches(4)


def feedback_with(corpus, **plan):
    return Feedback(Plan(Path(), 1, None, FAMILIES, **plan), None, corpus, None)


def test_weighting_starts_even_and_goes_over_to_what_each_target_favours():
    feedback = feedback_with(Corpus())
    assert set(feedback.yields(TORCH).values()) == {1}
    feedback.take(Turn(TORCH, 1, FAMILIES, (), (), 600, None), Counts(), [], seconds=600)
    for target in all_targets():
        uneven = {name: factor for name, factor in feedback.yields(target).items() if factor != 1}
        assert uneven == pace_of(target).favours
    assert feedback_with(Corpus(), without=("weighting",)).yields(TORCH) == {}


@pytest.mark.parametrize(("signal", "crosses"), [("fused ", False), (FOUND, True)])
def test_only_a_program_that_found_a_cause_is_mutated_for_other_frameworks(parent, signal, crosses):
    corpus = Corpus()
    for name in "abcd":
        corpus.add(entry_of(JIT, parent._replace(spellings=frozenset(name)), [signal + name]))
    feedback = feedback_with(corpus)
    assert (feedback.can_mutate(JIT), feedback.can_mutate(TORCH)) == (True, crosses)


def test_a_method_that_is_turned_off_gets_no_time():
    assert list(shares_of(INDUCTOR, ())) == [DRAWN]
    assert not any(way.screened for way in shares_of(INDUCTOR, ("mutation", "enumeration")))


@pytest.mark.parametrize("origin", ["mutated", "enumerated"])
def test_each_origin_gives_programs_that_reach_a_verdict(pool, parent, origin):
    turn = Turn(TORCH, 1, FAMILIES, tuple(range(20)), (), 600, 30)
    turn, counts, mismatches = replace(turn, way=Way(origin), parents=(parent,)), Counts(), []
    Explorer(pool, TORCH, turn.way).explore(turn, counts, mismatches)
    assert (len(counts.programs), mismatches) == (30, [])


def test_a_night_starts_from_the_corpus_of_the_last_and_skips_a_damaged_entry(tmp_path, parent):
    whole, damaged = entry_of(TORCH, parent, ["a signal"]), entry_of(JIT, parent, ["another"])
    damaged.sketch["start"] = "damaged"
    earlier = Corpus()
    earlier.read([whole.line(), damaged.line()], tmp_path)
    with History(tmp_path / "history") as history:
        history.keep(earlier)
    options = ("--target", TORCH, "--no-cross-check", "--jobs", 1, "--programs", 5, "--seed", 5)
    done = tensorparity("fuzz", *options, "--history", tmp_path / "history", "--out", tmp_path / "run")
    assert done.returncode == 0
    assert any("a damaged entry was skipped" in note for note in read_run(tmp_path / "run")["notes"])
    assert (tmp_path / "run" / "corpus.jsonl").read_text().splitlines() == [whole.line()]
