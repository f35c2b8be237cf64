"""`check --old`: what the old build got right is a regression, and nothing else is."""

import pytest
from packaging.version import Version

from harness.backends.targets import parse_target
from harness.bisect.trial import Trials
from harness.commands.options import parse_named
from harness.worker.pool import WorkerOptions
from reports.folder import load_stored
from tests.calls.saved_functions import EAGER, NAMED, command, python_with, write_model
from tests.harness.shorthand import ROOT, read_run

FAULT = "jax.numpy.negative = lambda x: x; jax.__version__ = '9.0'"
QUICK = ("check", "model:flipped", EAGER, "--programs=2", "--seed=1")
OWN = ("--function=model:flipped", NAMED[0])


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    return python_with(folder / "good", "jax.__version__ = '8.0'"), python_with(folder / "bad", FAULT)


def changes(run):
    return [each["change"] for each in read_run(run)["findings"]]


def test_a_bug_that_both_builds_have_is_not_red(builds, tmp_path):
    write_model(tmp_path, wrong=False)
    old, new = python_with(tmp_path / "old", FAULT), builds[1]
    status, printed = command(tmp_path, *QUICK, *NAMED, f"--old=jax={old}", f"--python=jax={new}", "--out=run")
    assert (status, changes(tmp_path / "run")) == (0, ["unchanged"]), printed


def test_a_regression_beside_a_bug_of_both_builds_is_red_and_is_reduced_alone(builds, tmp_path):
    new = python_with(tmp_path / "new", "jax.numpy.negative = lambda x: x if isinstance(x, jax.core.Tracer) else -x")
    named = "tests.calls.source_in_jax:with_a_negation", "--inputs=tests.calls.source_in_jax:with_starts"
    options = "--target=jax:cpu:jit", f"--old=jax={builds[0]}", f"--python=jax={new}", "--programs=1", "--seed=1"
    status, printed = command(ROOT, "check", *named, *options, f"--out={tmp_path / 'run'}")
    assert (status, changes(tmp_path / "run")) == (1, ["regressed"]), printed
    (finding,) = read_run(tmp_path / "run")["findings"]
    assert (finding["confirmed"], finding["source"]["calls"], finding["source"]["why_not"]) == (True, ["negative"], "")


def test_an_eager_result_that_changes_is_replayed_and_bisected_against_the_old_one(builds, tmp_path, monkeypatch):
    write_model(tmp_path, wrong=False)
    old, new = f"--old=jax={builds[0]}", f"--python=jax={builds[1]}"
    status, printed = command(tmp_path, *QUICK, NAMED[0], old, new, "--out=run")
    assert (status, changes(tmp_path / "run")) == (1, ["regressed"]), printed
    assert read_run(tmp_path / "run")["findings"][0]["confirmed"]
    assert old in (tmp_path / "run" / "summary.md").read_text()
    status, printed = command(tmp_path, "replay", "run", *OWN, new)
    assert (status, "--old" in printed) == (2, True), printed
    assert command(tmp_path, "replay", "run", *OWN, new, old)[0] == 1

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("harness.bisect.trial.python_with", lambda _, __, release, ___: builds[release.major - 8])
    case, named = (
        load_stored(next(tmp_path.glob("run/findings/*/case.json"))),
        parse_named("model:flipped", "model:inputs", None),
    )
    trials = Trials(case, "jax", None, tmp_path, WorkerOptions(), 1, named, Version("8.0"))
    failing = [trials.first_failing(Version(each), [parse_target("jax:cpu:eager")]) for each in ("8.0", "9.0")]
    assert [each and each.mismatch.kind for each in failing] == [None, "value"]
