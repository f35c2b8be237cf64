"""Whole campaigns: their record, their shards, and their end by signal or by a lost worker."""

import contextlib
import functools
import signal
import subprocess
import time

import psutil
import pytest

from harness.backends.targets import parse_target
from harness.explore.counts import Counts
from harness.explore.explorer import Explorer
from harness.explore.identity import structure_digest
from harness.explore.turn import Turn
from harness.jobs.job import close_job, perform
from harness.worker.pool import WorkerOptions
from reports.folder import load_run
from strategies.features import FAMILIES
from tests.harness.shorthand import COMMAND, TORCH, case_of, faulty_torch, read_run, step, tensorparity

ON_TORCH = ("--target", "torch:cpu:eager", "--no-cross-check", "--seed", "5")
OFF_BY_ONE = "real = torch.gather\ntorch.gather = lambda *given, **named: real(*given, **named).flip(0)"
PATIENCE = 300


def wait_for(condition):
    until = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < until
        time.sleep(0.1)
    return result


def saved_findings(folder):
    return [path.parent.name for path in folder.glob("findings/*/finding.json")]


@contextlib.contextmanager
def running(*arguments):
    command = [*COMMAND, "fuzz", *ON_TORCH, *map(str, arguments)]
    # Under nohup, the command would inherit a SIGHUP that is ignored.
    hear_hangups = functools.partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=hear_hangups) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_run_counts_its_programs_and_writes_every_report(tmp_path):
    done = tensorparity("fuzz", *ON_TORCH, "--programs", 60, "--family", "matmul", "--jobs", 1, "--out", tmp_path)
    run = read_run(tmp_path)
    target = run["targets"]["torch:cpu:eager"]
    assert done.returncode == int(any(finding["status"] == "new" for finding in run["findings"]))
    assert (run["format"], run["seed"], run["state"], run["problems"]) == (3, 5, "finished", [])
    assert target["programs"] == 60 < target["executions"]
    assert target["coverage"]["family:matmul"] > 50
    assert target["coverage"]["family:vmap"] == 0
    assert {"summary.md", "report.html", "junit.xml"} < {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("target", ["jax:cpu:jit", "tf:cpu:xla"])
def test_packed_programs_each_reach_a_verdict_on_many_data_sets(pool, target):
    explorer, batches, programs, executions = Explorer(pool, parse_target(target)), tuple(range(40)), 0, 0
    while programs < 12:  # a turn ends early at a mismatch
        explorer.explore(
            Turn(parse_target(target), 3, FAMILIES, batches, (), 600, 12 - programs), counts := Counts(), []
        )
        batches, programs, executions = (
            counts.remaining,
            programs + len(counts.programs),
            executions + counts.executions,
        )
        assert batches
    assert programs == 12
    assert executions > 3 * programs


def test_programs_that_differ_only_in_names_and_data_count_once():
    def digest(name, number, rows=2):
        steps = [step("constant", "c", dtype="int32", values=[number]), step("binary", name, "x", "c", fn="add")]
        return structure_digest(case_of({"x": f"int32[{rows}]"}, steps, [name], {"x": [number] * rows}).program)

    assert digest("y", 1) == digest("z", 7) != digest("y", 1, rows=3)


def test_a_task_is_not_charged_for_importing_its_framework():
    class FirstUse:
        old = False

        def run(self, pool):
            pool.facts(TORCH)
            yield pool.start_up_seconds()

    began = time.monotonic()
    outcome = perform("first use", WorkerOptions(), FirstUse())
    elapsed = time.monotonic() - began
    close_job("first use")
    assert outcome.samples[0] > 0
    assert 0 <= outcome.seconds <= elapsed - outcome.samples[0]


@pytest.mark.parametrize(
    ("number", "state"), [(signal.SIGTERM, "interrupted"), (signal.SIGHUP, "interrupted"), (signal.SIGKILL, "running")]
)
def test_a_signal_leaves_a_readable_run_and_no_process(monkeypatch, tmp_path, number, state):
    monkeypatch.setenv(*faulty_torch(tmp_path / "fault", OFF_BY_ONE).popitem())
    out = tmp_path / "run"
    with running("--time", "1h", "--family", "gather", "--jobs", 1, "--out", out) as process:
        wait_for(lambda: saved_findings(out))
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        process.wait(PATIENCE)

    def lives(member):
        with contextlib.suppress(psutil.NoSuchProcess):
            return member.status() != psutil.STATUS_ZOMBIE

    wait_for(lambda: not any(map(lives, family)))
    run = load_run(out)
    assert (run.state, run.signal) == (state, number if state == "interrupted" else 0)
    assert run.findings
    assert tensorparity("report", out).returncode == 0
    assert run.findings[0].id in (out / "report.html").read_text()


def test_a_dask_worker_that_is_killed_loses_no_finding(monkeypatch, tmp_path):
    monkeypatch.setenv(*faulty_torch(tmp_path / "fault", OFF_BY_ONE).popitem())
    out = tmp_path / "run"
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        running("--programs", 400, "--family", "gather", "--scheduler", cluster.scheduler_address, "--out", out) as run,
    ):
        wait_for(lambda: saved_findings(out))
        psutil.Process(cluster.workers[0].pid).kill()
        assert run.wait(PATIENCE) == 1
    finished = read_run(out)
    assert (finished["state"], finished["problems"]) == ("finished", [])
    assert finished["targets"]["torch:cpu:eager"]["programs"] == 400
    assert any(finding["confirmed"] and "gather" in finding["id"] for finding in finished["findings"])
