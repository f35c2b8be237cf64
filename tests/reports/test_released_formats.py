"""What users stored with a release opens in every later one. The samples in tests/formats are never rewritten."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

from harness.merge.runs import merge_runs
from oracles.case_file import load_case
from reports.folder import load_files, load_run
from reports.history import History
from reports.known import case_of, load_known
from reports.observation import load_observations
from reports.publish import publish

SAMPLES = Path(__file__).parents[1] / "formats"


class Release(NamedTuple):
    folder: str
    finding: str
    kind: str
    programs: int
    first_step: str


FIRST = Release("1", "jax-case-jax_scalar_bool_axis_order", "shape", 6, "index")
SECOND = Release("2", "jax-case-jax_shifted_self_update", "value", 72, "constant")
each_release = pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda release: release.folder)


@pytest.fixture
def samples(release, tmp_path):
    return shutil.copytree(SAMPLES / release.folder, tmp_path / "samples")


def test_a_case():
    case = load_case(SAMPLES / "1" / "case.json")
    assert [step.op for step in case.program.steps] == ["constant", "assign", "constant", "binary"]
    assert [len(call.buffers) for call in case.calls] == [0, 1]


@each_release
def test_a_run_and_its_finding(release, samples):
    run = load_run(samples / "run")
    assert run.targets["jax:cpu:jit"].programs == release.programs
    assert [(each.id, each.kind, each.status) for each in run.findings] == [(release.finding, release.kind, "new")]
    assert load_files(samples / "run" / "findings" / release.finding).case.program.steps[0].op == release.first_step
    publish(samples / "run", run)
    assert release.finding in (samples / "run" / "report.html").read_text()


@each_release
def test_a_run_merges(release, samples):
    merged = merge_runs([samples / "run"], samples / "merged", None)
    assert ([finding.id for finding in merged.findings], merged.exit_status()) == ([release.finding], 1)


@each_release
def test_a_history(release, samples):
    with History(samples / "history.sqlite") as history:
        (files,) = history.remembered()
    assert (files.finding.id, files.finding.status) == (release.finding, "new")


@each_release
def test_known_issues(release, samples):
    (issue,) = load_known(samples / "known.toml", ["jax:cpu:jit"])
    assert issue.id == release.finding
    assert case_of(issue, samples / "known.toml").program.steps[0].op == release.first_step


def test_observations():
    observations, cases = load_observations(SAMPLES / "2" / "run")
    assert [each.how for each in observations] == ["own-case", "confirmed", "cross-checked", "traced"]
    assert {each.case for each in observations} == cases.keys()


@pytest.mark.parametrize("release", [SECOND])
def test_a_history_keeps_the_corpus_that_an_earlier_release_wrote(samples, tmp_path):
    def corpus():
        with closing(sqlite3.connect(samples / "history.sqlite")) as database:
            return database.execute("SELECT entry FROM corpus").fetchall()

    before, ways = corpus(), {name: target.ways for name, target in load_run(samples / "run").targets.items()}
    merged = merge_runs([samples / "run"], tmp_path / "merged", samples / "history.sqlite")
    assert (len(before), corpus()) == (44, before)
    assert any("mutated" in each for each in ways.values())
    assert {name: target.ways for name, target in merged.targets.items()} == ways


def test_a_run_of_check_with_its_history(tmp_path):
    samples = shutil.copytree(SAMPLES / "check", tmp_path / "samples")
    with History(samples / "history.sqlite") as history:
        (remembered,) = history.remembered()
    files = load_files(samples / "run" / "findings" / remembered.finding.id)
    assert (files.case, files.case.last.sizes) == (remembered.case, {"rows": 5})
    assert (files.finding.own.function, files.finding.source.operations) == ("lookup:last_bucket", 2)
    observations, cases = load_observations(samples / "run")
    assert {each.case for each in observations} == cases.keys()
    merged = merge_runs([samples / "run"], samples / "merged", samples / "history.sqlite")
    assert ([finding.id for finding in merged.findings], merged.exit_status()) == ([files.finding.id], 1)
    assert "lookup.py" in (samples / "merged" / "report.html").read_text()
