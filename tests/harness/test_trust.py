"""A run that lost its jobs, its disk or its time says so, and what it left unsettled is not forgotten."""

import json
import resource
import shutil
import signal
import subprocess

import psutil
import pytest

from harness.campaign.availability import thin_verdicts
from harness.explore.run import Runner
from harness.explore.turn import Turn
from harness.jobs import job
from harness.worker.pool import WorkerOptions
from oracles.case import Settings
from oracles.case_file import save_case
from reports.finding import Evidence, FindingFiles
from reports.folder import load_run
from reports.history import History
from reports.observation import load_observations
from tests.harness.shorthand import COMMAND, EXAMPLES, ROOT, TORCH, faulty_torch, read_run, tensorparity
from tests.harness.test_campaigns import OFF_BY_ONE, ON_TORCH, PATIENCE, running, wait_for
from tests.harness.triaging import SHIPPED_CASES
from tests.reports.sample_runs import CASE, finding, ran, run_with

EAGER, PROD_JVP = str(TORCH), "torch-scatter-reduce-prod-jvp"


def explores(out):
    return (out / "run.json").exists() and read_run(out)["targets"][EAGER]["programs"] > 1


def test_a_job_that_is_suspended_is_replaced_and_the_run_is_not_trusted(tmp_path):
    with running("--programs", 500, "--timeout", "3s", "--jobs", 1, "--family", "matmul", "--out", tmp_path) as run:
        wait_for(lambda: explores(tmp_path))
        (stopped,) = [child for child in psutil.Process(run.pid).children() if child.children()]
        stopped.suspend()
        assert run.wait(PATIENCE) == 3
    finished = read_run(tmp_path)
    assert finished["targets"][EAGER]["programs"] == 500
    assert finished["problems"] == ["job 1 stopped answering, and what it had seen is lost"]


def test_a_run_that_loses_its_scheduler_is_not_trusted(tmp_path):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        running("--time", "1h", "--scheduler", cluster.scheduler_address, "--out", tmp_path) as run,
    ):
        wait_for(lambda: explores(tmp_path))
        cluster.close()
        assert run.wait(PATIENCE) == 3
    assert "stopped early" in read_run(tmp_path)["problems"][0]


def test_a_file_that_cannot_be_written_is_named_and_the_run_does_not_claim_to_be_well(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    command = [*COMMAND, "fuzz", *ON_TORCH, "--programs", "5", "--jobs", "1", "--out", str(tmp_path)]
    done = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True, check=False)
    assert done.returncode == 3
    assert "report.html" in load_run(tmp_path).problems[0]


def test_a_replay_that_is_stopped_leaves_no_temporary_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with subprocess.Popen([*COMMAND, "replay", EXAMPLES], stdout=subprocess.DEVNULL) as replay:
        wait_for(lambda: psutil.Process(replay.pid).children())
        replay.terminate()
    assert replay.returncode == 128 + signal.SIGTERM
    assert not list(tmp_path.glob("tensorparity-*"))


def test_a_note_that_the_locale_cannot_write_is_escaped(tmp_path):
    (tmp_path / "case.json").write_text(
        json.dumps(json.loads((EXAMPLES / "last_row.json").read_text()) | {"note": "é"})
    )
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = tensorparity("replay", tmp_path / "case.json", "--target", "jax:cpu:eager", **ascii_only)
    assert (done.returncode, "\\xe9" in done.stdout) == (0, True)


@pytest.mark.parametrize(("programs", "unsupported", "trusted"), [(2, 7020, False), (0, 3, False), (900, 600, True)])
def test_a_target_that_supports_almost_nothing_is_a_problem(programs, unsupported, trusted):
    run = run_with(targets={EAGER: ran(programs=programs, unsupported=unsupported)})
    assert (list(thin_verdicts(run)) == []) == trusted


def test_an_error_of_our_own_loses_no_mismatch(monkeypatch, tmp_path):
    monkeypatch.setenv(*faulty_torch(tmp_path, OFF_BY_ONE).popitem())
    keep = Runner._keep
    monkeypatch.setattr(Runner, "_keep", lambda *given: keep(*given) or 1 / 0)
    outcome = job.perform("faulty", WorkerOptions(), Turn(TORCH, 5, ("gather",), tuple(range(200)), (), 600, None))
    job.close_job("faulty")
    assert "ZeroDivisionError" in outcome.error
    assert [sample.observation.outcome for sample in outcome.samples] == ["mismatch"]


def test_the_next_night_settles_what_was_left_and_a_full_history_hides_nothing_new(tmp_path):
    evidence = {"targets": [EAGER], "by_target": {EAGER: Evidence(status="unsettled", reproduced=1, tried=1)}}
    left = finding("left-over", **evidence, status="unsettled", settled=False, reduced=False)
    old = [finding(f"old-{number}") for number in range(1000)]
    files = [FindingFiles(each, CASE, "") for each in old]
    files.append(FindingFiles(left, SHIPPED_CASES[PROD_JVP].with_settings(Settings(threads=2)), ""))
    with History(tmp_path / "history") as history:
        history.record(run_with(left, *old), files)
    (tmp_path / "cases").mkdir()
    save_case(SHIPPED_CASES["torch-addmv-empty-shape"], tmp_path / "cases" / "listed.json")
    text = (EXAMPLES / "gather_rows.json").read_text()
    (tmp_path / "cases" / "own.json").write_text(json.dumps(json.loads(text) | {"note": "cut emoji \ud83d"}))

    fault = "real = torch.gather\ntorch.gather = lambda x, dim, index: real(x, dim, index) + (len(index) == 7)"
    options = ("--programs", 0, "--jobs", 1, "--cases", tmp_path / "cases", "--history", tmp_path / "history")
    done = tensorparity("fuzz", *ON_TORCH, *options, "--out", tmp_path / "run", **faulty_torch(tmp_path, fault))
    assert done.returncode == 1, done.stdout + done.stderr
    with History(tmp_path / "history") as history:
        tonight = {
            each.finding.id: each.finding.status for each in history.remembered() if each.finding.id[:4] != "old-"
        }
    assert tonight == {PROD_JVP: "known", "torch-case-listed": "known", "torch-case-own": "new"}
    observations, cases = load_observations(tmp_path / "run")
    assert (observations[0].name, observations[0].build) == (
        "left-over",
        read_run(tmp_path / "run")["targets"][EAGER]["version"],
    )
    assert {each.case for each in observations} == cases.keys()
    assert (tmp_path / "run" / "findings" / PROD_JVP / "original.json").exists()


def test_a_history_and_known_issues_of_format_1_go_on_with_their_ids(tmp_path):
    samples, seen = shutil.copytree(ROOT / "tests" / "formats" / "1", tmp_path / "samples"), []
    night = ("fuzz", "--programs", 0, "--jobs", 1, "--target", "jax:cpu:jit", "--no-cross-check", "--no-shipped-known")
    for out, known in ((tmp_path / "one", ()), (tmp_path / "two", ("--known", samples / "known.toml"))):
        done = tensorparity(*night, *known, "--history", samples / "history.sqlite", "--out", out)
        seen += [(done.returncode, each["id"], each["status"]) for each in read_run(out)["findings"]]
    assert seen == [(0, "jax-case-jax_scalar_bool_axis_order", status) for status in ("ongoing", "known")]
