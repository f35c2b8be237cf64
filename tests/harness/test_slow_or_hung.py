"""Too slow is no finding, a hang is one, and neither takes a run's time."""

import math
from types import SimpleNamespace

import pytest

from harness.campaign.queue import Triage
from harness.check import slowness
from harness.check.case import check_case
from harness.check.slowness import TOO_SLOW, is_only_slow, scaled_down, work_of
from harness.experiments.sample import sample_of
from harness.explore.sizes import SizeBudget
from harness.worker.crash import HANG
from harness.worker.pool import WorkerOptions, WorkerPool
from oracles.verdict import Mismatch
from tests.harness.shorthand import TORCH, case_of, faulty_torch, step
from tests.harness.triaging import run_of, triaged

STALLS = """
import time
real = {name: getattr(torch, name) for name in ("abs", "square")}
torch.abs = lambda x: time.sleep(x.numel() / 1000) or real["abs"](x)
torch.square = lambda x: time.sleep(1.5) or real["square"](x) + 1
"""


def unary(name, size):
    return case_of({"x": f"float32[{size}]"}, [step("unary", "y", "x", fn=name)], ["y"], {"x": [1] * size})


def late(case):
    return sample_of("explored", case, TORCH, Mismatch("hang", 0, HANG.summary, failure=HANG))


@pytest.fixture(scope="module")
def stalling(tmp_path_factory):
    with pytest.MonkeyPatch.context() as environment, WorkerPool(WorkerOptions(timeouts=(1.0, 1.0))) as pool:
        environment.setenv(*faulty_torch(tmp_path_factory.mktemp("fault"), STALLS).popitem())
        yield pool


def test_a_case_whose_time_grows_with_its_size_is_a_limit(stalling):
    verdict = check_case(stalling, unary("abs", 20_000), TORCH)
    assert (verdict.limit, verdict.mismatches) == (TOO_SLOW, [])


def test_size_is_no_excuse_where_the_other_build_is_quick(pool, stalling, monkeypatch):
    assert not check_case(pool, unary("abs", 2), TORCH).mismatches
    monkeypatch.setattr(stalling, "other", pool)
    assert check_case(stalling, unary("abs", 20_000), TORCH).hangs


@pytest.mark.parametrize(
    ("seconds", "slow"),
    [
        (lambda size: size / 100, True),
        (lambda size: size**3 / 1e6, True),
        (lambda size: 3 + size / 100, True),
        (lambda size: math.inf, False),
        (lambda size: math.inf if size > 1024 else size / 1e5, False),
        (lambda size: math.inf if size > 1024 else 3, False),
    ],
)
def test_a_hang_is_there_at_every_size_or_comes_all_at_once(monkeypatch, seconds, slow):
    now = [0.0]
    monkeypatch.setattr(slowness, "time", SimpleNamespace(monotonic=lambda: now[0]))

    def finishes(case):
        now[0] += min(6, taken := seconds(case.program.inputs["x"].size))
        return taken < 6

    assert is_only_slow(unary("abs", 4097), finishes, 6) == slow


def test_a_slice_keeps_fitting_as_a_case_is_scaled_down():
    steps = [step("index", "tail", "x", key=["1:"]), step("binary", "y", "tail", "z", fn="add")]
    case = case_of({"x": "float32[2049]", "z": "float32[2048]"}, steps, ["y"], {"x": [1] * 2049, "z": [2] * 2048})
    works = list(map(work_of, scaled_down(case)))
    assert works == sorted(works)
    assert works[0] <= 100 < works[-1] == work_of(case)


def test_a_late_case_is_unsettled_until_it_has_had_the_whole_timeout():
    triage = Triage([], {}, {str(TORCH): "2.13.0"})
    triage.add([late(unary("sin", 2))])
    run = run_of(triage)
    assert ([finding.status for finding in run.findings], run.exit_status()) == (["unsettled"], 3)


def test_a_late_case_that_finishes_in_the_timeout_still_gets_its_verdict(stalling, monkeypatch):
    monkeypatch.setattr(stalling, "options", WorkerOptions(timeouts=(60.0, 60.0)))
    monkeypatch.setattr(stalling, "patience", lambda _: 0.2)
    triage = Triage([], {}, {str(TORCH): "2.13.0"})
    triage.add([late(unary("square", 2))])
    triage.add(list(next(triage.steps()).task.run(stalling)))
    triage.regroup()
    assert ([finding.kind for finding in run_of(triage).findings], triage.grouping.notes) == (["value"], [])


def test_hangs_that_never_recur_add_up(pool):
    grouping = triaged(pool, [late(unary("neg", size)) for size in (2, 3, 4)]).grouping
    assert grouping.groups == []
    assert "failed 3 times, never twice on one case" in grouping.problems[0]


def test_dear_programs_get_a_share_of_the_time_and_no_more():
    budget, spent, ran_at = SizeBudget(), {True: 0.0, False: 0.0}, set()
    for number in range(20_000):
        work = 2 ** (number * 7 % 17)
        seconds = 0.005 + work / 4000
        if budget.affords((), work):
            budget.note((), work, seconds)
            budget.earn(seconds)
            spent[seconds > 0.5] += seconds
            ran_at.add(work)
    assert 0.2 < spent[True] / sum(spent.values()) < 0.35
    assert max(ran_at) >= 1024
    assert budget.affords("another function", 2**16)


def test_a_compiler_that_takes_long_over_some_programs_of_any_size_rules_out_no_size():
    budget, refused = SizeBudget(), 0
    for number in range(2000):
        work, seconds = 2 ** (number * 7 % 17), 2.0 if number % 3 == 0 else 0.005
        if budget.affords((), work):
            budget.note((), work, seconds)
            budget.earn(seconds)
        else:
            refused += 1
    assert refused == 0
