"""Two builds of one release: each is this environment's torch, with its own planted faults."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.campaign.plan import Plan
from harness.campaign.replay import Replays
from harness.check.selection import select_targets
from harness.experiments.sample import sample_of
from harness.given.builds import parse_builds
from harness.merge.runs import merge_runs
from harness.triage.comparison import group_comparison
from harness.triage.past import Past, Standing
from harness.triage.statuses import assign_statuses
from harness.triage.trails import Observations
from harness.worker.judge import Verdict, is_worse
from oracles.case_file import save_case
from oracles.errors import InputError
from oracles.verdict import Failure, Mismatch
from reports.finding import FindingFiles
from reports.history import History
from reports.overview import bisect_command
from reports.run import Builds, TargetRun
from tests.api.planted_faults import python_that_cannot_start
from tests.harness.shorthand import COMMAND, TORCH, case_of, faulty_torch, read_run, step, tensorparity
from tests.reports.sample_runs import JIT, finding, ran, run_with, saved

QUICK = ("--target", "torch:cpu:eager", "--no-cross-check", "--jobs", 1, "--seed", 5)
BOTH = "import os\ndef refuse(*_):\n    raise ValueError('no')\ntorch.neg = torch.Tensor.__neg__ = lambda x: x + 0\n"
OLD = BOTH + (
    "torch.abs = lambda x: x * 5\ntorch.sin = refuse\n"
    "torch.square = torch.flip = torch.Tensor.flip = lambda x, *_: x + 7"
)
NEW = BOTH + (
    "torch.flip = torch.Tensor.flip = refuse\ntorch.sin = torch.cos\ntorch.square = lambda x: os.abort()\n"
    "real = torch.gather\ntorch.gather = lambda x, dim, i, **out: real(x, dim, i, **out) + (dim < 0)"
)


def build(folder, patch):
    """A checkout with an environment."""
    (folder / ".venv" / "bin").mkdir(parents=True)
    path = faulty_torch(folder / "fault", patch)["PYTHONPATH"]
    (folder / ".venv/bin/python").write_text(f'#!/bin/sh\nPYTHONPATH="{path}" exec "{sys.executable}" "$@"\n')
    (folder / ".venv/bin/python").chmod(0o755)
    return f"torch={folder}"


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    (folder / "cases").mkdir()
    for name in ("neg", "abs", "sin", "square", "flip"):
        steps = [step("flip", "y", "x") if name == "flip" else step("unary", "y", "x", fn=name)]
        save_case(case_of({"x": "float32[2]"}, steps, ["y"], {"x": [1, -2]}), folder / "cases" / f"{name}.json")
    builds = ("--old", build(folder / "old", OLD), "--new", build(folder / "new", NEW))
    options = ("--programs", 0, "--cases", folder / "cases", "--history", folder / "history", "--no-shipped-known")
    return folder, builds, tensorparity("compare", *builds, *QUICK, *options, "--out", folder / "run")


def changes(folder):
    return {each["id"].removeprefix("torch-case-"): each["change"] for each in read_run(folder)["findings"]}


def test_a_worse_symptom_is_a_regression_and_a_shared_bug_is_none(compared):
    folder, _, done = compared
    assert done.returncode == 1, done.stdout + done.stderr
    changed = {"sin": "regressed", "square": "regressed", "abs": "fixed"}
    # The old build gets `flip` wrong and the new one raises, which is no fix.
    assert changes(folder / "run") == changed | {"neg": "unchanged", "flip": "unchanged"}


def test_an_unchanged_mismatch_costs_one_run(compared):
    lines = [json.loads(line) for line in (compared[0] / "run" / "observations.jsonl").read_text().splitlines()]
    (first,) = [line for line in lines if line.get("name") == "torch-case-neg"]
    assert [(line["how"], line["old"]) for line in lines if line.get("of") == first["id"]] == [("compared", True)]


def test_every_report_leads_with_what_broke(compared):
    folder, _, done = compared
    summary, page = ((folder / "run" / name).read_text() for name in ("summary.md", "report.html"))
    assert summary.startswith("# tensorparity: 2 regressions, 1 fixed")
    for text in (summary, page[page.index("<main>") :], done.stdout.partition("unsupported")[2]):
        assert text.index("torch-case-sin") < text.index("torch-case-abs")
    first = ElementTree.parse(folder / "run" / "junit.xml").find("testsuite/testcase/failure")
    assert first.get("message").startswith("regressed: ")


def test_a_regression_stays_red_with_a_history_that_forgets_shared_bugs(compared, tmp_path):
    folder, builds, _ = compared
    history = shutil.copy(folder / "history", tmp_path)
    with History(tmp_path / "history") as remembered:
        assert "torch-case-neg" not in [each.finding.id for each in remembered.remembered()]
    again = ("--programs", 0, "--history", history, "--no-shipped-known", "--out", tmp_path / "run")
    assert tensorparity("compare", *builds, *QUICK, *again).returncode == 1
    assert changes(tmp_path / "run") == {"sin": "regressed", "square": "regressed", "abs": "fixed"}
    assert merge_runs([folder / "run", tmp_path / "run"], tmp_path / "merged", None).exit_status() == 1
    assert changes(tmp_path / "merged") == changes(folder / "run")


def test_a_search_of_one_function_finds_and_reduces_its_regression(tmp_path):
    builds = ("--old", f"torch={sys.executable}", "--new", build(tmp_path, "real" + NEW.partition("real")[2]))
    done = tensorparity("compare", *builds, *QUICK, "--op", "torch.gather", "--programs", 25, "--out", tmp_path / "run")
    assert done.returncode == 1, done.stdout + done.stderr
    regressions = [each for each in read_run(tmp_path / "run")["findings"] if each["change"] == "regressed"]
    assert all(each["reduced"] and each["confirmed"] and "a negative axis" in each["title"] for each in regressions)
    assert min(each["operations"] for each in regressions) == 1


def test_a_build_with_all_its_known_bugs_is_green_against_itself(tmp_path):
    options = ("--old", f"torch={sys.executable}", "--fail-on", "open", "--programs", 200, "--out", tmp_path)
    done = tensorparity("compare", *QUICK, *options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert set(changes(tmp_path).values()) == {"unchanged"}
    assert "torch-scatter-reduce-prod-jvp" in changes(tmp_path)


def in_index_add(statement):
    return (
        "import random\n"
        "def planted(real):\n"
        "    def index_add(x, *given, **named):\n"
        "        out = real(x, *given, **named)\n"
        f"        {statement}\n"
        "        return out\n"
        "    return index_add\n"
        "torch.index_add, torch.Tensor.index_add = planted(torch.index_add), planted(torch.Tensor.index_add)\n"
        "chance = random.Random(1).random"
    )


def test_a_short_comparison_reaches_a_rare_dtype(tmp_path):
    new = build(tmp_path, in_index_add("assert x.dtype != torch.float16"))
    options = ("--op", "index_add", "--programs", 80, "--no-shipped-known", "--out", tmp_path / "run")
    done = tensorparity("compare", "--old", f"torch={sys.executable}", "--new", new, *QUICK, *options)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "half precision" in done.stdout


def test_a_failure_in_one_call_of_a_hundred_adds_up_across_cases(tmp_path):
    new = build(tmp_path, in_index_add("out = out + 1 if chance() < 0.01 else out"))
    options = ("--op", "index_add", "--dtype", "float32", "--programs", 120, "--no-shipped-known")
    done = tensorparity(
        "compare", "--old", f"torch={sys.executable}", "--new", new, *QUICK, *options, "--out", tmp_path
    )
    assert done.returncode == 1, done.stdout + done.stderr
    assert [name.split("-")[1] for name, change in changes(tmp_path).items() if change == "regressed"] == ["flaky"]


FLIP = case_of({"x": "float32[2]"}, [step("flip", "y", "x")], ["y"], {"x": [1, 2]})


def with_rare_failures(tallies, earlier=None):
    """The first is of the earlier finding's own case, if there is one."""
    error, samples = Mismatch("exception", 0, "", failure=Failure("exception", "E: no")), []
    for tally in tallies:
        how, label = ("history", earlier.id) if earlier and not samples else ("explored", "")
        met = sample_of(how, FLIP, TORCH, error, name=label)
        answer = {"of": met.observation.id, "old": True, "tried": 50, "differs": False if tally[1] else None}
        samples += [met, sample_of("compared", FLIP, TORCH, None, lone_failures=tally, **answer)]
    observations, remembered = (
        Observations(each.observation for each in samples),
        {earlier.id: earlier} if earlier else {},
    )
    grouping = group_comparison(observations, [], remembered, {str(TORCH): "2"})
    run = comparison("1", *(group.finding for group in grouping.groups))
    assign_statuses(run, Past(standings={(name, str(TORCH)): Standing("open") for name in remembered}))
    return run


@pytest.mark.parametrize(
    ("tallies", "status"),
    [([(2, 0)] * 6, 1), ([(2, 0)] * 3, 3), ([(1, 0), (0, 0)], 0), ([(2, 0)] * 6 + [(0, 1)] * 9, 0)],
)
def test_rare_failures_count_only_against_those_of_the_old_build(tallies, status):
    assert with_rare_failures(tallies).exit_status() == status


def test_a_rare_regression_stays_red_and_is_replayed_often_enough():
    (earlier,) = with_rare_failures([(2, 0)] * 6).findings
    again = with_rare_failures([(1, 0)] * 7, earlier)
    assert ([each.id for each in again.findings], again.exit_status()) == ([earlier.id], 1)
    assert with_rare_failures([(0, 0)], earlier).exit_status() == 1
    (suspected,) = with_rare_failures([(2, 0)] * 3).findings
    plan = Plan(Path(), 1, select_targets([]), ())
    (replay,) = Replays(plan, {suspected.id: FindingFiles(suspected, FLIP, "")}, Past(), {TORCH: "2"}).required
    assert replay.passes > 50


def test_a_comparison_that_is_ended_by_a_signal_is_not_green(tmp_path):
    command = [*COMMAND, "compare", "--old", f"torch={sys.executable}", *map(str, QUICK), "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (tmp_path / "run.json").exists():
            time.sleep(0.1)
        process.terminate()
        printed = process.communicate(timeout=300)[0]
    assert process.returncode == 128 + signal.SIGTERM
    assert "cut short" in printed
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//error") is not None


def test_a_build_that_does_not_start_is_never_a_pass(tmp_path):
    broken = python_that_cannot_start(tmp_path / "python")
    done = tensorparity("compare", "--old", f"torch={broken}", *QUICK, "--out", tmp_path / "run")
    assert done.returncode == 3
    assert "on the old build" in done.stdout
    assert "no such library" in done.stdout


@pytest.mark.parametrize(
    ("mine", "theirs", "worse"),
    [
        ("value y", [], True),
        ("value y", ["value z"], True),
        ("value y", ["shape y"], False),
        ("value y", ["exception"], True),
        ("exception", ["value y"], False),
        ("crash", ["value y", "exception"], True),
        ("hang", ["crash"], False),
        ("value y 1", ["value y 0"], True),
        ("value y 0", ["crash - 2"], False),
        ("exception - 0", ["exception - 1"], True),
        ("exception - 1", ["exception - 0"], False),
    ],
)
def test_what_counts_as_worse(mine, theirs, worse):
    def mismatch(text):
        kind, name, call = (*text.split(), "0", "0")[:3]
        failure = Failure(kind, "") if kind in ("exception", "crash", "hang") else None
        return Mismatch(kind, int(call), "", None if failure else name, failure=failure)

    assert is_worse(mismatch(mine), Verdict(list(map(mismatch, theirs)))) == worse


@pytest.mark.parametrize(
    ("text", "framework", "package"),
    [("jax==0.6.2", "jax", ""), ("tensorflow==2.17.0", "tf", ""), ("tf-nightly==2.23.0.dev1", "tf", "tf-nightly")],
)
def test_a_release_names_its_framework(text, framework, package):
    assert {name: each.package for name, each in parse_builds([text], "--old").items()} == {framework: package}


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["jax"], "write FRAMEWORK=PATH or PACKAGE==VERSION"),
        (["jax==latest"], "write one release"),
        (["numpy==2.0"], "numpy is not one of"),
        (["jax=/nowhere"], "--old jax=/nowhere"),
        (["jax==0.6.2", "jax==0.7.0"], "already has the build"),
    ],
)
def test_a_bad_build_is_named(texts, words):
    with pytest.raises(InputError, match=words):
        parse_builds(texts, "--old")


def comparison(old_version, *findings):
    return run_with(*findings, builds={"jax": Builds(old="a", new="b")}, targets={JIT: ran(old_version=old_version)})


@pytest.mark.parametrize(
    ("old", "change", "command"),
    [
        ("0.6.2+cpu", "regressed", "tensorparity bisect 'a b' --good 0.6.2 --bad 0.10.2"),
        ("0.6.2", "fixed", ""),
        ("0.10.2+other", "regressed", ""),
        ("0.10.1.dev20260101", "regressed", ""),
        ("main", "regressed", ""),
    ],
)
def test_a_regression_between_two_releases_has_its_bisect_command(old, change, command):
    assert bisect_command(comparison(old), finding(change=change), "a b") == command


@pytest.mark.parametrize("other", [comparison("0.7.0"), run_with(targets={JIT: TargetRun(status="ran")})])
def test_only_comparisons_of_the_same_builds_merge(tmp_path, other):
    with pytest.raises(InputError, match="compares"):
        merge_runs([saved(tmp_path / "a", comparison("0.6.2")), saved(tmp_path / "b", other)], tmp_path / "out", None)
