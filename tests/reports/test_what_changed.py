from harness.triage.baseline import changes_since
from harness.triage.past import Past
from harness.triage.statuses import assign_statuses
from reports.changes import what_changed
from tests.reports.sample_runs import JIT, finding, night, ran, replayed, run_with


def news(changes):
    return {change.finding.id: change.news for change in changes.findings}


def test_a_fix_is_news_once_even_after_an_unverified_night(tmp_path):
    path = tmp_path / "history.db"
    night(path, finding())
    runs = [night(path, replayed(*replay)) for replay in [(1, 1), (0, 1), (0, 1), (0, 0), (0, 1), (1, 1)]]
    assert [news(what_changed(run)).get("take-1") for run in runs] == [None, "fixed", None, None, None, "returned"]


def test_a_version_is_compared_with_the_last_night_on_which_the_target_ran(tmp_path):
    path = tmp_path / "history.db"
    night(path)
    night(path, targets={})
    assert what_changed(night(path, targets={JIT: ran("0.11.0")})).versions == [("jax", "0.10.2", "0.11.0")]


def test_against_a_baseline_absent_is_not_fixed():
    baseline = run_with(*map(finding, ["stays", "passes", "absent", "skipped"]), replayed(0, 1, id="back"))
    run = run_with(*map(finding, ["stays", "back", "fresh"]), replayed(0, 1, id="passes"), replayed(0, 0, id="skipped"))
    for each in (baseline, run):
        assign_statuses(each, Past())
    assert news(changes_since(baseline, run)) == {
        "back": "returned",
        "fresh": "new",
        "passes": "fixed",
        "absent": "not seen",
        "skipped": "not seen",
    }
