"""Every way in which a night could turn green, or move the last good build, without having earned it."""

import pytest

from harness.nightly.rules import Part, after_accepting, after_comparison, after_starting, hunt_part
from harness.nightly.state import Gate, KnownBuild
from harness.nightly.summary import night_summary
from oracles.errors import InputError
from reports.run import Builds
from reports.summary import SIZE_LIMIT
from tests.reports.sample_runs import EAGER, HOSTILE, JIT, finding, ran, run_with

OLD, NEW, NEWER = (KnownBuild(name=f"jax=={n}", identity=f"jax=={n}") for n in (1, 2, 3))
FRESH = Gate(last_good=OLD, targets=[JIT])


def night(gate, *findings, new=NEW, **fields):
    run = run_with(*findings, builds={"jax": Builds(old="a", new="b")}, **fields)
    return after_comparison("gate-jax", gate, new, run)


def regressed(id="a"):
    return finding(id, change="regressed")


def shared(status):
    return finding("a", change="unchanged", status=status)


def test_a_green_night_moves_the_last_good_build_in_spite_of_old_bugs():
    gate, part = night(FRESH, shared("ongoing"))
    assert (part.status, gate.last_good) == (0, NEW)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"problems": ["a job died"]}, 3),
        ({"state": "interrupted", "signal": 15}, 143),
        ({"state": "running"}, 3),
        ({"targets": {EAGER: ran()}}, 0),
        ({"targets": {JIT: ran(programs=0)}}, 0),
    ],
)
def test_a_night_that_checked_less_neither_moves_it_nor_can_be_accepted(fields, status):
    gate, part = night(FRESH, **fields)
    assert (part.status, gate.last_good) == (status, OLD)
    gate, part = night(FRESH, regressed(), **fields)
    assert (part.status, part.token, gate.offer, list(gate.regressions)) == (status or 1, "", None, ["a"])


@pytest.mark.parametrize("findings", [[], [shared("unverified")], [shared("ongoing")]])
def test_a_regression_stays_red_until_its_case_passes(findings):
    gate, part = night(night(FRESH, regressed())[0], *findings, new=NEWER)
    assert (part.status, gate.last_good, list(part.regressions)) == (1, OLD, ["a"])
    gate, part = night(gate, shared("fixed"), new=NEWER)
    assert (part.status, gate.last_good, gate.regressions, gate.offer) == (0, NEWER, {}, None)


def test_tonights_regressions_are_listed_by_rank_and_before_earlier_ones():
    gate, _ = night(FRESH, regressed("a"), regressed("b"))
    _, part = night(gate, regressed("b"), finding("c", change="regressed", cures={"fusion": ""}))
    assert list(part.regressions) == ["c", "b", "a"]


def test_a_night_back_on_the_last_good_build_forgets_no_regression():
    gate, part = night(night(FRESH, regressed())[0], shared("fixed"), new=OLD)
    assert part.status == 0
    assert night(gate, shared("unverified"))[1].status == 1


def test_what_was_not_compared_in_time_waits_for_the_next_night():
    gate, part = night(FRESH, finding("a", status="unsettled", settled=False))
    assert (part.status, night(gate)[1].status, night(gate, taken_up=["a"])[1].status) == (3, 1, 0)


@pytest.mark.parametrize(
    ("findings", "fields"),
    [(["a", "b"], {}), (["a", "b"], {"problems": ["a job died"]}), (["a"], {"new": NEWER})],
)
def test_a_token_is_stale_once_a_later_night_has_shown_something_else(findings, fields):
    gate, first = night(FRESH, regressed())
    assert after_accepting(gate, first.token).last_good == NEW
    with pytest.raises(InputError, match="not what the latest red night showed"):
        after_accepting(night(gate, *map(regressed, findings), **fields)[0], first.token)


def test_starting_again_is_no_way_around_a_regression():
    gate = after_starting(night(FRESH, regressed())[0], NEW, [JIT])
    assert night(gate, shared("ongoing"))[1].status == 1


@pytest.mark.parametrize(
    ("fields", "status"), [({}, 0), ({"problems": ["a job died"]}, 3), ({"state": "interrupted", "signal": 2}, 130)]
)
def test_the_hunt_is_red_only_when_it_cannot_be_trusted(fields, status):
    assert hunt_part(run_with(finding(), **fields)).status == status


def test_the_summary_keeps_text_as_text_and_fits_a_job_summary(tmp_path):
    (tmp_path / "summary.md").write_text("é, a paragraph.\n\n" * SIZE_LIMIT)
    text = night_summary([Part("gate-jax", 1, HOSTILE, tmp_path, {"a": HOSTILE}), Part("hunt", 0, "", tmp_path)], [])
    assert len(text.encode()) <= SIZE_LIMIT
    assert "<script>" not in text
    assert "\n# heading" not in text
