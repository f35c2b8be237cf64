import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from harness.merge.runs import merge_runs
from oracles.errors import InputError
from reports.finding import Evidence, Listed, Signature
from reports.folder import load_files, load_finding, load_run
from reports.history import History
from reports.run import Machine, Shard, TargetRun
from tests.reports.sample_runs import GPU, JIT, finding, listed_as, night, ran, replayed, run_with, saved


def shard(index, *findings, count=2, **fields):
    return run_with(*findings, shard=Shard(index=index, count=count), **fields)


@pytest.fixture
def merge(tmp_path):
    def merge(*runs, history=None, out="out"):
        folders = [saved(tmp_path / f"{out}-{place}", run, f"# {place}\n") for place, run in enumerate(runs)]
        return merge_runs(folders, tmp_path / out, history)

    return merge


def statuses(run):
    return {found.id: found.status for found in run.findings}


def test_counts_add_up_and_the_best_copy_is_kept_with_its_machine(merge, tmp_path):
    targets = [{JIT: ran(sequences=count, coverage={"operation:take": count, "operation:put": 0})} for count in (4, 5)]
    run = merge(
        shard(1, finding(hits=2, reduced=False), finding("other"), targets=targets[0]),
        shard(2, finding(hits=3, operations=2), targets=targets[1], machine=Machine(cpu="Other CPU")),
    )
    coverage = {"operation:take": 9, "operation:put": 0}
    assert run.targets[JIT] == ran(programs=20, executions=160, sequences=5, coverage=coverage)
    assert [(found.id, found.hits, found.operations) for found in run.findings] == [("take-1", 5, 2), ("other", 1, 1)]
    assert run.findings[0].by_target == {JIT: Evidence(reproduced=6, tried=6)}
    folder = tmp_path / "out/findings/take-1"
    assert (load_files(folder).reproducer, load_finding(folder).machine.cpu) == ("# 1\n", "Other CPU")
    assert (run.problems, run.notes) == ([], [])
    assert load_run(tmp_path / "out") == run


def test_a_missing_shard_is_a_problem_until_it_is_merged_in(merge):
    partial = merge(shard(1, count=3), shard(3, count=3))
    assert partial.problems == ["shard 2/3 is missing"]
    assert merge(partial, shard(2, count=3), out="whole").problems == []


def test_a_repeated_shard_counts_once_but_loses_no_finding(merge):
    first = shard(1, finding())
    run = merge(shard(1, finding(), finding("rare"), state="running"), first, first, shard(2))
    assert run.targets[JIT].programs == 20
    assert {found.id: found.hits for found in run.findings} == {"take-1": 1, "rare": 1}
    assert ["repeated" in note for note in run.notes] == [True, True]
    assert not run.problems


def test_a_failure_that_only_a_repeat_saw_is_not_outvoted(merge):
    passed = finding(origin="history", hits=0, status="fixed", by_target={JIT: Evidence(status="fixed", tried=1)})
    run = merge(shard(1, passed), shard(1, finding(), state="interrupted"), shard(2))
    assert (statuses(run), run.exit_status()) == ({"take-1": "new"}, 1)


def test_the_same_shard_on_other_targets_is_no_repeat(merge):
    run = merge(shard(1, count=1), shard(1, count=1, targets={GPU: ran()}))
    assert (list(run.targets), run.notes) == ([JIT, GPU], [])


def test_a_killed_shard_and_shards_that_disagree_are_reported(merge):
    run = merge(shard(1, state="running"), shard(2, seed=8, targets={JIT: ran("0.11.0")}))
    assert "shard 1/2" in run.problems[0] and "killed" in run.problems[0]
    assert run.notes == [
        "the shards have different seeds: 7, 8",
        "the runs have different versions of jax: 0.10.2, 0.11.0",
    ]


def test_a_shared_history_a_pristine_one_and_none_give_the_same_statuses(merge, tmp_path):
    shared = tmp_path / "shared.db"
    night(shared, finding("stays"), finding("goes"), finding("back"))
    night(shared, replayed(0, 1, id="back"))
    pristine = shutil.copy(shared, tmp_path / "pristine.db")
    shards = [
        night(
            shared,
            *(replayed(1, 1, id="stays"), replayed(0, 1, id="goes"), replayed(index - 1, 1, id="back"), finding()),
            shard=Shard(index=index, count=2),
        )
        for index in (1, 2)
    ]
    expected = {"stays": "ongoing", "goes": "fixed", "back": "returned", "take-1": "new"}
    for out, history in {"shared": shared, "again": shared, "pristine": pristine, "none": None}.items():
        run = merge(*shards, history=history, out=out)
        assert (statuses(run), len(run.earlier)) == (expected, 2)
    with History(shared) as one, History(pristine) as other:
        assert one.before(run_with()) == other.before(run_with())


def test_a_remembered_finding_that_no_shard_replayed_is_unverified(merge, tmp_path):
    night(tmp_path / "history.db", finding())
    assert statuses(merge(shard(1), shard(2), history=tmp_path / "history.db")) == {"take-1": "unverified"}


def test_a_target_is_not_lost_if_another_shard_ran_it(merge, tmp_path):
    history = tmp_path / "history.db"
    night(history, targets={GPU: ran()})
    lacking = night(history, shard=Shard(index=1, count=2), targets={GPU: TargetRun(status="unavailable")})
    assert list(lacking.lost) == [GPU]
    assert merge(lacking, shard(2), out="neither").problems == lacking.problems != []
    assert not merge(lacking, shard(2, targets={GPU: ran()}), history=history).problems


@pytest.mark.parametrize("old_format", [1, 2])
def test_what_an_earlier_format_says_only_in_sentences(merge, tmp_path, old_format):
    trimmed = {"masks, some calls only: a constant": 4}
    targets = {JIT: ran(limits={"rank: too high": 2} | trimmed), GPU: TargetRun(status="failed", reason="no driver")}
    problems = ["shard 2/2 is missing", f"{GPU} cannot run now, but ran on 2026-01-02: no driver", "the disk is full"]
    stored = merge(shard(1, targets=targets)).model_dump(mode="json", exclude={"lost"})
    (tmp_path / "out/run.json").write_text(json.dumps(stored | {"format": old_format, "problems": problems}))
    old = load_run(tmp_path / "out")
    assert (sorted(old.problems), str(old.lost[GPU])) == (sorted(problems), "2026-01-02")
    assert (old.targets[JIT].limits, old.targets[JIT].trimmed) == ({"rank: too high": 2}, trimmed)
    assert merge(old, shard(2, targets={GPU: ran()}), out="whole").problems == ["the disk is full"]


def test_merged_runs_that_overlap_are_refused(merge):
    one, two, three = run_with(), run_with(), run_with()
    with pytest.raises(InputError, match="some of the same runs"):
        merge(merge(one, two, out="left"), merge(two, three, out="right"))


def test_bad_input_leaves_no_output(tmp_path):
    with pytest.raises(InputError, match="absent"):
        merge_runs([saved(tmp_path / "good", run_with()), tmp_path / "absent"], tmp_path / "out", None)
    assert not (tmp_path / "out").exists()


def test_a_finding_without_a_folder_is_kept(tmp_path):
    shutil.rmtree(saved(tmp_path / "run", run_with(finding())) / "findings")
    run = merge_runs([tmp_path / "run/run.json"], tmp_path / "out", None)
    assert (statuses(run), run.notes) == ({"take-1": "new"}, ["no run has the folder of finding take-1"])


@pytest.mark.parametrize("entry", ["findings/take-1/repro.py", "findings/take-1/case.json", "observations.jsonl"])
def test_a_link_out_of_a_run_is_refused(tmp_path, entry):
    (tmp_path / "private").write_text("mine\n")
    link = saved(tmp_path / "run", run_with(finding())) / entry
    link.unlink(missing_ok=True)
    link.symlink_to(tmp_path / "private")
    with pytest.raises(InputError, match="is a link to something outside the run"):
        merge_runs([tmp_path / "run"], tmp_path / "out", None)


def test_a_history_that_cannot_be_written_is_a_problem_of_the_merged_run(merge, tmp_path):
    night(history := tmp_path / "history.db")
    with closing(sqlite3.connect(history)) as database:
        database.execute("CREATE TRIGGER full BEFORE INSERT ON runs BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
    assert merge(run_with(), history=history).exit_status() == 3
    assert "the history was not updated" in load_run(tmp_path / "out").problems[0]


def test_one_cause_that_two_shards_reduced_differently_is_one_finding(merge):
    plain, longer = (Signature(steps=(steps,)) for steps in [("take", "empty"), ("take", "empty", "long")])
    run = merge(shard(1, finding("long", signature=longer)), shard(2, finding("plain", signature=plain)))
    assert [(found.id, found.hits) for found in run.findings] == [("plain", 2)]


def test_related_findings_are_named_by_their_ids_in_the_merged_run(merge, tmp_path):
    plain, longer = (Signature(steps=(steps,)) for steps in [("take", "empty"), ("take", "empty", "long")])
    night(tmp_path / "history.db", finding("earlier", related=["other"]))
    run = merge(
        shard(
            1, finding("long", signature=longer, related=["other", "plain"]), finding("other", related=["long", "x"])
        ),
        shard(2, finding("plain", signature=plain)),
        history=tmp_path / "history.db",
    )
    assert {found.id: found.related for found in run.findings} == {
        "plain": ["other"],
        "other": ["plain"],
        "earlier": [],
    }
    assert load_finding(tmp_path / "out/findings/other").finding.related == ["plain"]


def test_a_finding_that_one_shard_filed_as_known_has_no_nearest_issue(merge):
    near = {"nearest": Listed(id="cousin", reason="Alike.")}
    run = merge(
        shard(1, finding(**near), finding("other")), shard(2, finding(known=listed_as()), finding("other", **near))
    )
    assert [found.nearest for found in run.findings] == [None, near["nearest"]]


def test_what_one_shard_took_up_is_not_carried_on_by_another(merge):
    run = merge(shard(1, taken_up=["take-1"]), shard(2, replayed(0, 0, settled=False)))
    assert (run.findings, run.taken_up) == ([], ["take-1"])
