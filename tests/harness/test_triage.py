"""Reduction, signatures and reproducers."""

import itertools
import signal

import numpy as np
import pytest

from harness.backends import backends
from harness.backends.backend import Limit, UnsupportedError
from harness.backends.emit import emit
from harness.check import check_case
from harness.experiments import reducer as edits
from harness.experiments.naming import with_tidy_names
from harness.experiments.reproducer import reproducer
from harness.experiments.sample import separate_mismatches
from harness.experiments.signature import source_signature
from harness.worker.pool import WorkerPool
from oracles.program import walk
from oracles.reference import expectations
from oracles.verdict import Failure, Mismatch
from tests.harness.shorthand import TORCH, case_of, faulty_torch, run_script, seeded_cases, step
from tests.harness.triaging import SHIPPED_CASES

EDITS = (*edits.CUTS, *edits.SIMPLIFICATIONS, *edits.POLISH)


def test_every_candidate_of_every_edit_is_a_valid_case():
    made = 0
    for case in itertools.islice(seeded_cases(200, data_sets=2), 40):
        for edit in EDITS:
            for candidate in filter(None, itertools.islice(edit(case), 4)):
                candidate.check_calls()
                made += len(expectations(with_tidy_names(candidate))) > 0
    assert made > 500


@pytest.mark.parametrize("op", ["gather", "scatter", "matmul", "segment"])
def test_a_predicate_on_one_operation_reduces_to_nearly_that_alone(op):
    def has_it(case):
        return any(each.op == op for each, _ in walk(case.program.steps))

    long_ones = (case for case in seeded_cases(900) if has_it(case) and len(case.program.operations()) >= 6)
    sizes = []
    for case in itertools.islice(long_ones, 5):
        reducer = edits.Reducer(case, has_it, 600)
        while reducer.run(edits.CUTS):
            pass
        sizes.append(len(reducer.case.program.operations()))
    assert len(sizes) == 5
    assert max(sizes) <= 2


def test_the_reducer_never_asks_twice():
    asked = []
    case = next(case for case in seeded_cases(50) if len(case.program.operations()) >= 5)
    reducer = edits.Reducer(case, lambda candidate: asked.append(candidate.digest) and False, 600)
    reducer.run(EDITS + EDITS)
    assert len(asked) == len(set(asked)) > 5


def test_a_reproducer_passes_where_the_framework_is_right(pool):
    """Run in this way, every script must agree with the verdict: duplicate writes, bounds and layouts included."""
    passed = 0
    for case in itertools.islice(seeded_cases(400, data_sets=3), 120):
        verdict = check_case(pool, case, TORCH)
        if verdict.limit or verdict.mismatches or verdict.results[-1].failure:
            continue
        script = reproducer(case, TORCH, Mismatch("value", len(case.calls) - 1, ""), 60)
        source = emit(case, backends()["torch"], TORCH)
        guarded = f"try:\n    exec({script!r}, {{}})\nexcept SystemExit:\n    raise AssertionError\n{source.program}"
        observed = pool.run(type(source)(**vars(source) | {"program": guarded}), TORCH)
        assert observed[-1].failure is None, script
        passed += 1
    assert passed > 80


def test_a_case_has_its_own_signature():
    for case in itertools.islice(seeded_cases(80), 50):
        try:
            source = emit(case, backends()["torch"], TORCH)
        except UnsupportedError:
            continue
        assert source_signature(source, with_data=False).within(source_signature(source))


def test_a_crash_on_a_later_call_keeps_the_data_that_caused_it(monkeypatch, tmp_path):
    patch = (
        "import os\nreal = torch.gather\ntorch.gather = lambda x, dim, i: os.abort() if x[0] > 5 else real(x, dim, i)"
    )
    monkeypatch.setenv(*faulty_torch(tmp_path, patch).popitem())
    calls = [{"x": [first, 2], "i": [1]} for first in (1, 9)]
    case = case_of({"x": "float32[2]", "i": "int64[1]"}, [step("gather", "y", "x", "i")], ["y"], *calls)
    with WorkerPool() as pool:
        (crash,) = check_case(pool, case, TORCH).mismatches
    assert run_script(reproducer(case, TORCH, crash, 60), tmp_path).returncode == -signal.SIGABRT


def test_a_reproducer_fails_for_an_error_that_is_only_just_past_the_bound(monkeypatch, tmp_path):
    case = case_of({"x": "float32[1]"}, [step("unary", "y", "x", fn="sin")], ["y"], {"x": [0.5]})
    expected = expectations(case)[0].outputs["y"]
    wrong = np.nextafter((expected.value + expected.error).astype("float32"), np.float32(1))
    monkeypatch.setenv(*faulty_torch(tmp_path, f"torch.sin = lambda x: torch.tensor({wrong.tolist()})").popitem())
    with WorkerPool() as pool:
        (mismatch,) = check_case(pool, case, TORCH).mismatches
    assert run_script(reproducer(case, TORCH, mismatch, 60), tmp_path).returncode == 1


def test_compiler_errors_are_told_apart_by_the_complaint():
    message = "C++ compile error\n\nCommand:\ng++ a.cpp -O3 -shared\n\nOutput:\na.cpp:3:1: error: {}\n  3 | x\n"
    assert backends()["torch"].gist(message.format("no match for operator")) == "no match for operator"


def test_an_operators_error_that_dynamo_wraps_is_no_graph_break():
    """As torch 2.14 reports one, in a program that the limit does apply to."""
    source = emit(SHIPPED_CASES["torch-vmap-slice-scatter-empty"], backends()["torch"], TORCH._replace(mode="aot"))
    message = r"""raised exception RuntimeError("Dynamo failed to run FX node: f(): got RuntimeError('bad step')")"""
    torch, classes = backends()["torch"], ("torch._dynamo.exc.Unsupported",)
    summary = f"{torch.error_name('ObservedRuntimeError')}: {torch.gist(message)}"
    assert summary == "TorchRuntimeError: bad step"
    assert source.limit_stated_by(Failure("exception", summary, classes=classes)) is None
    a_break = Failure("exception", "Unsupported: Attempted to call function marked as skipped", classes=classes)
    assert source.limit_stated_by(a_break).name == "graph-break"
    plain = case_of({"x": "float32[2]"}, [step("flip", "y", "x")], ["y"], {"x": [1, 2]})
    assert emit(plain, torch, TORCH._replace(mode="aot")).limit_stated_by(a_break) is None


def test_every_limit_looks_at_the_program():
    for backend in backends().values():
        assert [limit.name for limit in backend.limits if limit.applies is Limit.applies] == []


def test_a_second_bug_in_a_program_is_kept_and_what_follows_from_the_first_is_not(monkeypatch, tmp_path):
    monkeypatch.setenv(*faulty_torch(tmp_path, "torch.sin = torch.cos\ntorch.Tensor.clone = lambda x: -x").popitem())
    steps = [step("unary", "a", "x", fn="sin"), step("flip", "b", "a"), step("copy", "c", "x")]
    case = case_of({"x": "float32[2]"}, steps, ["a", "b", "c"], {"x": [1, 2]}, {"x": [3, 4]})
    with WorkerPool() as pool:
        assert [found.name for found in separate_mismatches(case, check_case(pool, case, TORCH))] == ["a", "c"]
