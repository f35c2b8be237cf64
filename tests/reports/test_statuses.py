import pytest

from harness.triage.past import Past, past_of
from harness.triage.statuses import assign_statuses
from reports.finding import Evidence, KnownAs
from reports.history import History
from reports.run import Shard, TargetRun
from tests.reports.sample_runs import EAGER, GPU, JIT, finding, night, ran, replayed, run_with

KNOWN = KnownAs(id="entry", reason="reported", targets=[JIT])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history.db"


def passes_needed(path):
    with History(path) as history:
        return past_of(run_with(), history).standing("take-1", JIT).passes


@pytest.mark.parametrize(
    ("replays", "statuses"),
    [
        ([(1, 1), (0, 1), (0, 1), (1, 1), (1, 1)], "ongoing fixed fixed returned ongoing"),
        ([(0, 0), (1, 1)], "unverified ongoing"),
        ([(0, 1), (0, 0), (0, 0), (1, 1)], "fixed unverified unverified returned"),
        ([(1, 4), (0, 3), (0, 200), (0, 1)], "ongoing unverified fixed fixed"),
    ],
)
def test_nights(path, replays, statuses):
    assert night(path, finding()).findings[0].status == "new"
    assert [night(path, replayed(*replay)).findings[0].status for replay in replays] == statuses.split()


def test_the_rarer_a_failure_the_more_passes_it_needs(tmp_path):
    needed = []
    for reproduced in (100, 90, 10, 1):
        night(tmp_path / str(reproduced), finding(reproduced=reproduced, tried=100))
        needed.append(passes_needed(tmp_path / str(reproduced)))
    assert needed == [1, 10, 44, 200]


@pytest.mark.parametrize(("passing_version", "needed"), [("0.10.2", 10), ("0.11.0", 1)])
def test_a_return_shows_flakiness_only_on_the_release_that_passed(path, passing_version, needed):
    night(path, finding())
    night(path, replayed(0, 1), targets={JIT: ran(passing_version)})
    night(path, replayed(1, 1))
    assert passes_needed(path) == needed


@pytest.mark.parametrize("tried", [0, 3])
def test_a_mismatch_that_never_recurred_is_new(path, tried):
    assert night(path, finding(reproduced=0, tried=tried)).findings[0].status == "new"


def test_a_known_issue_covers_only_its_targets():
    failing = {name: Evidence(reproduced=1, tried=1) for name in (JIT, EAGER)}
    run = run_with(finding(by_target=failing, known=KNOWN))
    assign_statuses(run, Past())
    assert [seen.status for seen in run.findings[0].by_target.values()] == ["known", "new"]
    assert run.findings[0].status == "new"


def test_a_known_finding_that_passes_is_fixed(path):
    assert night(path, finding(known=KNOWN)).findings[0].status == "known"
    assert night(path, replayed(0, 1, known=KNOWN)).findings[0].status == "fixed"


def test_a_lost_target_stays_lost_until_it_is_no_longer_selected(path):
    without_gpu = {JIT: ran(), GPU: TargetRun(status="unavailable", reason="no GPU")}
    assert not night(path, targets=without_gpu).problems
    night(path, targets={JIT: ran(), GPU: ran()})
    for _ in range(2):
        [problem] = night(path, targets=without_gpu).problems
        assert problem.startswith(GPU) and problem.endswith("no GPU")
    assert not night(path).problems


def test_assigning_again_after_the_record_changes_nothing(path):
    first = night(path, targets={GPU: ran()})
    run = night(path, finding(), targets={JIT: ran(), GPU: TargetRun(status="failed")})
    again = run.model_copy(deep=True)
    with History(path) as history:
        assign_statuses(again, past_of(again, history))
    assert again == run
    assert run.earlier == [first.as_night()]


def test_the_shards_of_one_campaign_are_one_night(path):
    runs = [night(path, finding(), shard=Shard(index=index, count=2)) for index in (1, 2, 1, 2)]
    assert [run.findings[0].status for run in runs] == ["new", "new", "ongoing", "ongoing"]
    assert [earlier.programs for earlier in runs[-1].earlier] == [20]


@pytest.mark.parametrize(
    ("others", "evidence", "status"),
    [([], (1, 1), 3), ([], (0, 0), 3), ([], (0, 3), 0), ([finding("regression")], (1, 1), 1)],
    ids=["recurs", "not tried", "never recurs", "beside a new finding"],
)
def test_an_unsettled_finding_is_never_known_and_leaves_the_run_without_a_verdict(path, others, evidence, status):
    for _ in range(2):  # nor does it become ongoing by being seen twice
        run = night(path, finding("lookalike", *evidence, settled=False), *others)
        assert run.findings[0].status == "unsettled"
    assert (
        night(path.with_name("fresh"), finding("lookalike", *evidence, settled=False), *others).exit_status() == status
    )
