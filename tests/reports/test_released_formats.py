"""What users stored with a release opens in every later one. The samples in tests/formats are never rewritten."""

import shutil
from pathlib import Path

import pytest

from oracles.case_file import load_case
from reports.folder import load_files, load_run
from reports.history import History
from reports.known import case_of, load_known
from reports.publish import publish

SAMPLES = Path(__file__).parents[1] / "formats" / "1"
FINDING = "jax-case-jax_scalar_bool_axis_order"


@pytest.fixture
def samples(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "samples")


def test_a_case(samples):
    case = load_case(samples / "case.json")
    assert [step.op for step in case.program.steps] == ["constant", "assign", "constant", "binary"]
    assert [len(call.buffers) for call in case.calls] == [0, 1]


def test_a_run_and_its_finding(samples):
    run = load_run(samples / "run")
    assert run.targets["jax:cpu:jit"].programs == 6
    assert [(finding.id, finding.kind, finding.status) for finding in run.findings] == [(FINDING, "shape", "new")]
    assert load_files(samples / "run" / "findings" / FINDING).case.program.steps[0].op == "index"
    publish(samples / "run", run)
    assert FINDING in (samples / "run" / "report.html").read_text()


def test_a_history(samples):
    with History(samples / "history.sqlite") as history:
        (files,) = history.remembered()
    assert (files.finding.id, files.finding.status) == (FINDING, "new")


def test_known_issues(samples):
    (issue,) = load_known(samples / "known.toml", ["jax:cpu:jit"])
    assert issue.id == FINDING
    assert case_of(issue, samples / "known.toml").program.steps[0].op == "index"
