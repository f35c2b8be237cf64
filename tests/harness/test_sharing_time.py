"""Who gets a run's time: which target and methods, and which of exploring, triage and confirming."""

import math
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from harness.backends.targets import all_targets, mode_of
from harness.campaign.clock import Clock
from harness.campaign.coordinator import Coordinator
from harness.campaign.plan import Plan
from harness.campaign.record import Recorder
from harness.campaign.replay import Replays
from harness.campaign.schedule import Schedule
from harness.check.selection import select_targets
from harness.experiments.verify import Verify
from harness.explore.methods import Method, shares_of
from harness.explore.turn import Turn
from harness.given.known_files import load_known_files
from harness.jobs.job import Outcome
from harness.triage.past import Past
from reports.run import Shard
from strategies.features import FAMILIES
from tests.harness.shorthand import TORCH
from tests.reports.sample_runs import ran, run_with

INDUCTOR, GPU = TORCH._replace(mode="inductor"), TORCH._replace(device="gpu")
TARGETS = [target for target in all_targets() if target.device == "cpu" and mode_of(target).default]
BOTH, HOUR = Method.SCREENING | Method.ENUMERATION, 3600
KNOWN, UNLISTED = "torch-addmv-empty-shape", "torch-einsum-integer-promotion"


def turns(schedule, targets, count, finds=lambda target, methods: 0, triage=lambda methods: 0):
    """Each takes a second."""
    taken = []
    for _ in range(count):
        target = schedule.next_target(targets)
        methods, _ = schedule.begin(target)
        schedule.end(target, methods, 1.0, (), triage(methods))
        schedule.reward(target, methods, finds(target, methods))
        taken.append((target, methods))
    return taken


def test_shards_split_the_stream():
    taken = [Schedule([TORCH], Shard(index=index, count=3)).begin(TORCH)[1] for index in (1, 2, 3)]
    assert sorted(number for batches in taken for number in batches) == list(range(3 * len(taken[0])))


def test_the_batches_that_a_turn_had_no_time_for_come_next_and_no_other_comes_twice():
    schedule = Schedule([TORCH], None)
    methods, first = schedule.begin(TORCH)
    schedule.end(TORCH, methods, 1.0, first[3:])
    assert schedule.begin(TORCH)[1] == tuple(range(3, 3 + len(first)))


def test_a_cheap_mode_goes_first_and_the_others_still_get_their_turn():
    taken = [target for target, _ in turns(Schedule([INDUCTOR, TORCH], None, 600), [INDUCTOR, TORCH], 30)]
    assert taken[:6] == [TORCH] * 6
    assert taken.count(INDUCTOR) > 15


def test_a_target_that_keeps_finding_gets_more_and_starves_no_other():
    taken = turns(Schedule([TORCH, GPU], None), [TORCH, GPU], 300, lambda target, _: target == TORCH)
    assert 180 < taken.count((TORCH, Method.NONE)) <= 260


def test_methods_gain_time_by_finds_and_lose_it_by_triage_and_all_keep_some():
    def of_inductor(**effects):
        return Counter(each for _, each in turns(Schedule([INDUCTOR], None, 0, BOTH), [INDUCTOR], 2000, **effects))

    even, lucky = of_inductor(), of_inductor(finds=lambda _, methods: 0.1 * (methods == BOTH))
    assert lucky[BOTH] > 2 * even[BOTH]
    assert even[BOTH] > 1.5 * of_inductor(triage=lambda methods: 2 * (methods == BOTH))[BOTH]
    assert all(lucky[methods] > 0.5 * even[methods] > 0 for methods in shares_of(INDUCTOR, BOTH))


@pytest.mark.parametrize(
    ("target", "allowed", "names"),
    [
        (INDUCTOR, BOTH, ["drawn", "enumerated", "drawn, screened", "enumerated, screened"]),
        (INDUCTOR, Method.SCREENING, ["drawn", "drawn, screened"]),
        (INDUCTOR, Method.ENUMERATION, ["drawn", "enumerated"]),
        (INDUCTOR, Method.NONE, ["drawn"]),
        (TORCH, BOTH, ["drawn"]),
    ],
)
def test_only_the_methods_that_are_allowed_and_suit_a_target_get_time(target, allowed, names):
    assert [methods.stored_name for methods in shares_of(target, allowed)] == names


def clock_at(progress, targets=TARGETS):
    clock = Clock(HOUR)
    clock.open(targets)
    clock.started = time.monotonic() - progress * HOUR
    return clock


def test_a_long_run_counts_its_start_up_and_ends_within_five_percent():
    clock = Clock(HOUR)
    clock.launched = time.monotonic() - 120
    clock.start()
    assert HOUR < 120 + clock.left_for_triage() < 1.04 * HOUR
    assert (clock_at(1.02).is_overdue(), clock_at(1.045).is_overdue()) == (False, True)


def test_triage_has_under_a_quarter_unless_it_falls_behind_and_confirming_catches_up_at_the_end():
    clock, late = clock_at(0.5), clock_at(0.9)
    for each in (clock, late):
        each.explored[TORCH], each.triaged[INDUCTOR] = 76, 24
    assert (clock.triage_is_due(5, 60), clock.is_near_the_end()) == (False, False)
    assert (late.triage_is_due(5, 60), late.is_near_the_end()) == (False, True)
    assert (clock.triage_is_due(100, 60), clock.triage_is_due(5, 1000)) == (True, True)
    clock.explored[TORCH] = 96
    assert (clock.triage_is_due(5, 60), clock.is_near_the_end()) == (True, False)


def test_a_target_that_has_had_its_share_waits_whether_it_searched_or_triaged():
    clock, greedy = clock_at(0.5), TARGETS[3]
    clock.explored.update(dict.fromkeys(TARGETS, 100))
    assert clock.may_explore(TARGETS) == TARGETS
    clock.triaged[greedy] = 700
    assert clock.may_explore(TARGETS) == [target for target in TARGETS if target != greedy]
    assert clock.may_explore([greedy]) == [greedy]
    assert 0 < clock.experiment_seconds(greedy, searching=True) < HOUR / 4 - 800
    clock.triaged[greedy] = 720
    assert clock.experiment_seconds(greedy, searching=True) == 0
    clock.targets = [greedy, TORCH]
    assert clock.experiment_seconds(greedy, searching=True) > 0


def test_one_experiment_gets_a_sixth_while_the_search_goes_on_and_the_overtime_after_it():
    assert clock_at(0.1).experiment_seconds(TORCH, searching=True) == pytest.approx(HOUR / 6)
    assert 0 < clock_at(1.0).experiment_seconds(TORCH, searching=False) <= 0.03 * HOUR + 1
    assert clock_at(1.04).experiment_seconds(TORCH, searching=False) == 0


def test_the_exit_status_is_waited_for_and_a_hang_gets_its_whole_timeout_but_not_for_ever():
    assert 0 < clock_at(1.05).deciding_seconds() < 180
    assert clock_at(1.05).deciding_seconds(hang_timeout=240) > 240
    assert clock_at(1.1).deciding_seconds(hang_timeout=240) == 0
    untimed = Clock(None)
    untimed.start()
    assert (untimed.deciding_seconds(), untimed.is_overdue()) == (math.inf, False)


def test_a_new_finding_is_confirmed_first_and_a_known_one_only_when_the_search_is_over(pool, tmp_path):
    shipped = {known.issue.case: known for known in load_known_files([], shipped=True)}
    cases, version = {name: shipped[name].case for name in (KNOWN, UNLISTED)}, str(pool.release(TORCH))
    plan = Plan(tmp_path, 1, select_targets([str(TORCH)]), FAMILIES, seconds=HOUR, known=[shipped[KNOWN]], cases=cases)
    record = Recorder(plan, run_with(targets={str(TORCH): ran(version=version)}), {}, Past())
    replays, clock = Replays(plan, {}, Past(), {TORCH: version}), clock_at(0.1, [TORCH])
    coordinator = Coordinator(SimpleNamespace(start=lambda *_: None), record, replays, clock)

    def next_task():
        """Replays and questions are done on the way."""
        while order := coordinator._next_order([TORCH]):
            coordinator._start("job", order)
            if isinstance(order.task, Turn | Verify):
                return order.task
            coordinator._take("job", order.task, Outcome(list(order.task.run(pool))))
            record.refresh()
        return None

    # Triage has had more than its share, and goes on only because mismatches wait.
    clock.triaged[TORCH] = 100.0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("harness.campaign.clock._MOST_WAITING", 0)
        assert next_task().subject.case.program == cases[UNLISTED].program
    clock.triaged.clear()
    assert sorted(finding.status for finding in record.run.findings) == ["new", "unsettled"]
    assert isinstance(next_task(), Turn)
    assert sorted(finding.status for finding in record.run.findings) == ["known", "new"]
    clock.started -= 0.9 * HOUR
    assert next_task().subject.case.program == cases[KNOWN].program
    assert next_task() is None
