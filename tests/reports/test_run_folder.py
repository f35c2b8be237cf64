import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.triage.statuses import load_with_statuses
from oracles.case_file import case_text
from oracles.errors import InputError
from reports.finding import KnownAs
from reports.folder import (
    create_run_folder,
    load_files,
    load_finding,
    load_run,
    remove_finding,
    run_folder,
    save_finding,
)
from tests.reports.sample_runs import CASE, HOSTILE, JIT, REPRODUCER, files_of, finding, ran, run_with, saved


def test_a_run_reads_back_from_its_folder_or_its_file(tmp_path):
    run = run_with(finding(message=HOSTILE), command=[HOSTILE])
    saved(tmp_path, run)
    assert load_run(tmp_path) == load_run(tmp_path / "run.json") == run


@pytest.mark.parametrize("entry", ["run.json", "summary.md", "report.html", "junit.xml", "findings"])
def test_nothing_is_overwritten(tmp_path, entry):
    (tmp_path / entry).write_text("mine")
    with pytest.raises(InputError, match=f"already holds {entry}"):
        create_run_folder(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(("name", "message"), [("file", "is a file"), ("file/below", "cannot make")])
def test_a_file_is_no_run_folder(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        create_run_folder(tmp_path / name)


def test_one_of_many_racing_runs_gets_the_folder(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(create_run_folder, tmp_path / "a" / "b") for _ in range(8)]
    assert sorted(type(attempt.exception()).__name__ for attempt in attempts) == [*["InputError"] * 7, "NoneType"]


def test_a_finding_folder_stands_alone(tmp_path):
    run = run_with(finding(), targets={JIT: ran(device="Some GPU", coverage={"operation:take": 3})})
    copy = shutil.copytree(saved(tmp_path / "run", run) / "findings/take-1", tmp_path / "copy é")
    stored, files = load_finding(copy), load_files(copy)
    assert (stored.finding, stored.machine) == (run.findings[0], run.machine)
    assert stored.targets == {JIT: ran(device="Some GPU", programs=0, executions=0)}
    assert (case_text(files.case), files.reproducer) == (case_text(CASE), REPRODUCER)


def test_a_killed_run_gains_its_complete_unlisted_findings(tmp_path):
    run = run_with(finding("listed", reduced=False, operations=9), state="running")
    saved(tmp_path, run)
    for files in files_of(run_with(finding("listed"), finding("late"), finding("partial"), finding("removed"))):
        save_finding(tmp_path, run, files)
    (tmp_path / "findings/partial/finding.json").unlink()
    remove_finding(tmp_path, "removed")
    remove_finding(tmp_path, "never-there")
    assert [(found.id, found.operations) for found in load_run(tmp_path).findings] == [("listed", 1), ("late", 1)]
    assert not (tmp_path / "findings/removed").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda run: run.update(format=4), "format: 4 is newer"),
        (lambda run: run.update(started="0001-01-01T00:00:00+01:00"), "started: the year 1 "),
        (lambda run: run.update(seed="seven"), "seed: "),
        (lambda run: run["findings"][0].update(id="../outside"), r"findings\[0\].id"),
        (lambda run: run["findings"].append(run["findings"][0]), "appears twice"),
        (lambda run: run.update(seconds=float("inf")), "seconds: "),
        (lambda run: run.update(shard={"index": 5, "count": 2}), "shard: there is no shard 5 of 2"),
        (lambda run: run["findings"][0].update(targets=[]), r"findings\[0\].targets"),
    ],
)
def test_a_bad_run_names_file_and_field(tmp_path, change, message):
    file = saved(tmp_path, run_with(finding())) / "run.json"
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))
    with pytest.raises(InputError, match=rf"run\.json: .*{message}"):
        load_run(tmp_path)


def test_a_run_that_is_still_going_may_remove_a_finding_while_it_is_read(tmp_path, monkeypatch):
    saved(tmp_path, run_with(finding("goes"), finding("stays"), state="running"))

    def too_late(folder):
        remove_finding(tmp_path, "goes")
        return load_finding(folder)

    monkeypatch.setattr("reports.folder.load_finding", too_late)
    assert [found.id for found in load_run(tmp_path).findings] == ["stays"]


def test_a_killed_run_lists_a_renamed_finding_once_and_as_known(tmp_path):
    run = run_with(finding("unreduced", reduced=False), state="running")
    saved(tmp_path, run)
    known = KnownAs(id="entry", reason="why", targets=[JIT])
    save_finding(tmp_path, run, files_of(run_with(finding("renamed", known=known)))[0])
    remove_finding(tmp_path, "unreduced")
    assert [(found.id, found.status) for found in load_with_statuses(tmp_path).findings] == [("renamed", "known")]


def test_a_copy_of_run_json_does_not_stand_for_the_folder_that_it_lies_in(tmp_path):
    copy = shutil.copy(saved(tmp_path, run_with()) / "run.json", tmp_path / "old.json")
    with pytest.raises(InputError, match="name a run folder"):
        run_folder(copy)


def test_a_folder_without_a_run_says_so(tmp_path):
    with pytest.raises(InputError, match="not a run folder"):
        load_run(tmp_path)
