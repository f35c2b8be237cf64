"""Workers outlive whatever a case does to them."""

import ast
import pickle
from dataclasses import replace

import psutil
import pytest

from harness.backends import backends
from harness.backends.emit import emit
from harness.backends.targets import parse_target
from harness.check.case import check_case, check_source
from harness.worker import pool as pool_module
from harness.worker.error_words import error_key
from harness.worker.pool import WorkerOptions, WorkerPool
from harness.worker.serve import message_of
from oracles.case import Settings
from oracles.reference import expectations
from oracles.verdict import Failure
from tests.harness.shorthand import TORCH, case_of, step

CASE = case_of({"x": "float32[2]"}, [step("flip", "y", "x")], ["y"], {"x": [1, 2]})


def check_body(pool, body):
    source = emit(CASE, backends()["torch"], TORCH)
    program = f"import ctypes, os, time\ndef run(x):\n    {body}\n"
    return check_source(pool, replace(source, program=program), TORCH, expectations(CASE)).mismatches


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("ctypes.string_at(0)", "crash", "SIGSEGV"),
        ("os.abort()", "crash", "SIGABRT"),
        ("raise ValueError('no good')", "exception", "ValueError: no good"),
        ("return [x.flip(0).double()]", "dtype", "float64"),
        ("return [x.flip(0)[None]]", "shape", "[1, 2]"),
        ("return [x[:1].expand(10**6, 10**6)]", "shape", "1000000"),
        ("return [x.clone()]", "value", "y[0] is 1.0, not 2.0"),
        ("y = x.flip(0); x.zero_(); return [y]", "mutation", "x[0] is 0.0"),
        ("y = x.flip(0); x.set_(x.clone()); return [y]", "alias", "moved"),
    ],
)
def test_each_kind_of_failure_is_named_and_the_next_case_runs(pool, body, kind, words):
    first, *_ = check_body(pool, body)
    assert first.kind == kind
    assert words in first.message
    assert len(pickle.dumps(first)) < 10**5
    assert check_body(pool, "print('chatter'); return [x.flip(0)]") == []


def test_a_fork_that_dies_between_cases_is_blamed_on_none(pool, tmp_path):
    record = tmp_path / "pid"
    assert check_body(pool, f"print(os.getpid(), file=open({str(record)!r}, 'w')); return [x.flip(0)]") == []
    fork = psutil.Process(int(record.read_text()))
    fork.kill()
    fork.wait()
    assert check_body(pool, "return [x.flip(0)]") == []
    assert [found.kind for found in check_body(pool, "return [x.clone()]")] == ["value"]


def test_a_hang_is_cut_short_and_costs_its_time_but_no_second_import():
    with WorkerPool(WorkerOptions(timeouts=(2.0, 2.0))) as pool:
        (before,) = check_body(pool, "raise ValueError(os.getppid())")
        assert [found.kind for found in check_body(pool, "os.system('sleep 1000')")] == ["hang"]
        assert pool.framework_seconds >= 2
        assert [found.message for found in check_body(pool, "raise ValueError(os.getppid())")] == [before.message]
        assert check_body(pool, "return [x.flip(0)]") == []


def test_a_hang_ends_even_if_the_parent_of_the_fork_does_not_answer():
    with WorkerPool(WorkerOptions(timeouts=(1.0, 1.0))) as pool:
        body = "import signal; os.kill(os.getppid(), signal.SIGSTOP); time.sleep(1000)"
        assert [found.kind for found in check_body(pool, body)] == ["hang"]
        assert not pool._running


def test_tensorflow_gets_another_number_of_threads_without_a_second_import(pool):
    target = parse_target("tf:cpu:eager")
    program = "import os\ndef run(x):\n    raise ValueError(os.getppid(), len(os.listdir('/proc/self/task')))\n"

    def parent_and_threads(threads):
        source = emit(CASE.with_settings(Settings(threads=threads)), backends()["tf"], target)
        (result,) = pool.run(replace(source, program=program), target)
        return ast.literal_eval(result.failure.summary.partition(": ")[2])

    pool.renew(target)  # earlier cases may have started threads of their own
    parents, (one, nine, one_again) = zip(*map(parent_and_threads, (1, 9, 1)), strict=True)
    assert (len(set(parents)), nine - one, one_again) == (1, 8, one)


def test_the_timeout_holds_while_a_request_is_being_written():
    large = case_of({"x": "float32[200000]"}, [step("flip", "y", "x")], ["y"], {"x": [1] * 200_000})
    with WorkerPool(WorkerOptions(timeouts=(1.0, 1.0))) as pool:
        pool.facts(TORCH)
        (running,) = pool._running.values()
        assert check_case(pool, CASE, TORCH).mismatches == []
        psutil.Process(running.worker._process.pid).children()[0].suspend()
        assert [found.kind for found in check_case(pool, large, TORCH).mismatches] == ["hang"]


def test_a_crash_has_its_signal_and_the_frames_inside_the_program(pool):
    (crash,) = check_body(pool, "ctypes.string_at(0)")
    assert error_key(crash.failure) == "crash: killed by SIGSEGV at __init__.py:string_at"


def test_a_worker_that_has_grown_is_replaced(monkeypatch):
    monkeypatch.setattr(pool_module, "_GROWTH_BYTES", 40 * 2**20)
    with WorkerPool() as pool:
        assert check_body(pool, "os.leak = b'x' * 80 * 2**20; return [x.flip(0)]") == []
        assert check_body(pool, "assert not hasattr(os, 'leak'); return [x.flip(0)]") == []


def test_replies_keep_in_step_when_the_fork_is_replaced_after_each_large_one(monkeypatch):
    monkeypatch.setattr(WorkerPool, "_has_grown", lambda *_: True)
    with WorkerPool() as pool:
        for size in range(50_000, 50_100):
            (found,) = check_body(pool, f"return [x.new_zeros({size})]")
            assert f"has shape [{size}]" in found.message


@pytest.mark.parametrize(("harm", "replaced"), [("pass", False), ("torch.tensor = None", True)])
def test_an_error_costs_a_worker_only_if_its_device_no_longer_answers(pool, harm, replaced):
    first, second = (check_body(pool, f"{line}; raise ValueError(os.getpid())")[0].message for line in (harm, "pass"))
    assert (first != second) == replaced


def test_a_long_error_is_told_by_its_first_words_whatever_the_length_of_its_paths():
    def key(folder):
        error = RuntimeError("the stride is not known here\n" + f'  File "{folder}/a.py", line 1, in f\n' * 2000)
        return error_key(Failure("exception", f"RuntimeError: {message_of(error)}"))

    assert key("/a") == key("/another/place")
    assert key("/a").startswith("RuntimeError: the stride is not known")
