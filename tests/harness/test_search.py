"""Screening and enumeration."""

from random import Random

from harness.backends.backend import Switch
from harness.backends.targets import mode_of, parse_target
from harness.check.case import check_case
from harness.explore.counts import Counts
from harness.explore.explorer import Explorer
from harness.explore.leads import Leads, essence
from harness.explore.methods import Method
from harness.explore.run import Runner
from harness.explore.screening import Screening
from harness.explore.turn import Batch, Turn
from oracles.verdict import Mismatch
from strategies.features import FAMILIES
from tests.harness.shorthand import TORCH, case_of, member, step
from tests.harness.triaging import SHIPPED_CASES

INDUCTOR = parse_target("torch:cpu:inductor")


def of_steps(*steps):
    return case_of({"x": "float32[4]"}, steps, ["y"], {"x": [1, 2, 3, 4]})


COPIED = of_steps(step("copy", "c", "x"), step("unary", "y", "c", fn="neg"))
FLIPPED = of_steps(step("flip", "f", "x"), step("unary", "y", "f", fn="abs"))


def screened(pool, case, screen=None):
    batch = Batch(Turn(INDUCTOR, 1, FAMILIES, (), (), 600, None), 0, Random(0), counts := Counts(), [])
    Screening(Runner(pool, INDUCTOR), screen or mode_of(INDUCTOR).screen).run(batch, member(case, INDUCTOR))
    return len(counts.screened), counts.leads, len(counts.programs), len(batch.mismatches)


def test_a_screened_program_that_passes_has_no_verdict(pool):
    assert screened(pool, COPIED) == (1, 0, 0, 0)


def test_a_screened_failure_counts_once_the_real_target_shows_it(pool):
    assert screened(pool, SHIPPED_CASES["torch-inductor-two-clones-alias"]) == (1, 1, 1, 1)


def test_a_screened_failure_that_the_real_target_does_not_show_is_no_mismatch(pool):
    wrong = Switch("", "def run(x):\n    raise RuntimeError('only in the cheap stage')")
    assert screened(pool, COPIED, wrong) == (1, 1, 1, 0)


def test_a_lead_is_cut_down_to_the_steps_that_it_needs(pool):
    steps = [step("flip", "f", "x"), step("unary", "n", "f", fn="neg"), step("copy", "a", "n"), step("copy", "b", "n")]
    case = case_of({"x": "float32[4]"}, steps, ["a", "b"], {"x": [1, 2, 3, 4]})
    screen = mode_of(INDUCTOR).screen
    (lead,) = check_case(pool, case, INDUCTOR, screen).mismatches
    needed = essence(pool, INDUCTOR, screen, case, lead)
    assert len(needed.program.steps) < len(steps)
    assert [found.kind for found in check_case(pool, needed, INDUCTOR).mismatches] == ["alias"]


def test_the_cheap_stage_compiles_again_for_inputs_that_come_to_share_memory(pool):
    case = SHIPPED_CASES["torch-compiled-alias-on-later-call"]
    assert check_case(pool, case, INDUCTOR, mode_of(INDUCTOR).screen).mismatches == []


def test_leads_of_one_kind_are_followed_ever_more_seldom_and_hide_no_other_kind():
    leads, rng, wrong = Leads(), Random(0), Mismatch("value", 0, "")
    copied, flipped = (member(case, INDUCTOR).source for case in (COPIED, FLIPPED))
    followed = [leads.follows(rng, copied, wrong) for _ in range(1000)]
    assert followed[0]
    assert 0 < sum(followed[500:]) < sum(followed[:500]) < 12
    assert leads.follows(rng, flipped, wrong)


def test_a_screened_turn_keeps_its_programs_from_the_real_target(pool, monkeypatch):
    explorer, counts, screened = Explorer(pool, INDUCTOR), Counts(), []
    monkeypatch.setattr(explorer.screening, "run", lambda _, program: screened.append(program.source.case))
    explorer.explore(Turn(INDUCTOR, 1, FAMILIES, (0, 1), (), 600, None, methods=Method.SCREENING), counts, [])
    assert (len(screened) > 5, counts.programs) == (True, {})
    assert not any(case.settings.dynamic for case in screened)


def test_enumerated_programs_are_of_copies_views_and_writes_and_reach_a_verdict(pool):
    turn = Turn(TORCH, 1, FAMILIES, tuple(range(20)), (), 600, 30, methods=Method.ENUMERATION)
    Explorer(pool, TORCH).explore(turn, counts := Counts(), mismatches := [])
    assert (len(counts.programs), mismatches) == (30, [])
    assert {key for key in counts.coverage if key.startswith("family")} <= {"family:update", "family:gather"}
    assert counts.coverage["family:update"] > 20
