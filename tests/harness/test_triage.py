"""Reduction, signatures and reproducers."""

import itertools
import signal

import numpy as np
import pytest

from harness.backends import backends
from harness.backends.backend import UnsupportedError
from harness.backends.emit import emit
from harness.check import check_case
from harness.experiments import reduce
from harness.experiments.naming import with_tidy_names
from harness.experiments.reproducer import reproducer
from harness.experiments.signature import Cause, error_key, finding_id, recognise, same_cause, source_signature
from harness.worker.pool import WorkerPool
from oracles.program import walk
from oracles.reference import expectations
from oracles.verdict import Failure, Mismatch
from reports.finding import Signature
from tests.harness.shorthand import TORCH, case_of, faulty_torch, run_script, seeded_cases, step

EDITS = (*reduce._CUTS, *reduce._SIMPLIFICATIONS, *reduce._POLISH)
WRONG_ON_NEGATIVE_AXIS = """
real = torch.gather
torch.gather = lambda x, dim, index, **rest: real(x, dim, index, **rest) + (dim < 0)
"""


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
        reducer = reduce.Reducer(case, has_it, 600)
        while reducer.run(reduce._CUTS):
            pass
        sizes.append(len(reducer.case.program.operations()))
    assert len(sizes) == 5
    assert max(sizes) <= 2


def test_the_reducer_never_asks_twice():
    asked = []
    case = next(case for case in seeded_cases(50) if len(case.program.operations()) >= 5)
    reducer = reduce.Reducer(case, lambda candidate: asked.append(reduce._digest(candidate)) and False, 600)
    reducer.run(EDITS + EDITS)
    assert len(asked) == len(set(asked)) > 5


def gather_case(rows, dtype, *more):
    inputs = {"x": f"{dtype}[{rows},5]", "i": f"int32[{rows},3]"}
    steps = [step("flip", "a", "x"), step("gather", "b", "a", "i", axis=-1), *more]
    data = {"x": np.arange(rows * 5).reshape(rows, 5).tolist(), "i": [[4, 0, 2]] * rows}
    return case_of(inputs, steps, [steps[-1]["out"]], data, threads=2)


def test_two_programs_with_one_cause_reduce_to_one_id(monkeypatch, tmp_path):
    monkeypatch.setenv(*faulty_torch(tmp_path, WRONG_ON_NEGATIVE_AXIS).popitem())
    cases = [gather_case(4, "float64"), gather_case(9, "int16", step("reduce", "c", "b", fn="sum"))]
    with WorkerPool() as pool:
        reduced = [reduce.reduce_case(pool, [c], TORCH, check_case(pool, c, TORCH).mismatches[0], 600) for c in cases]
    assert len({finding_id(TORCH, each.mismatch.kind, each.signature) for each in reduced}) == 1
    assert reduced[1].signature == Signature(steps=(("gather", "gather-family", "negative-axis", "spelling=gather"),))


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


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("ValueError: shape [2, 3] of 'a_1' is not the float32", "ValueError: shape [] of 'b' is not the int8", True),
        ("ValueError: the shape of the input is bad", "TypeError: the shape of the input is bad", False),
        ("ValueError: the shape of the input is bad", "ValueError: the rank of the input is bad", False),
    ],
)  # fmt: skip
def test_an_error_is_known_by_its_words(first, second, same):
    assert (error_key(Failure("exception", first)) == error_key(Failure("exception", second))) == same


def test_a_bare_assertion_is_known_by_its_place():
    keys = {error_key(Failure("exception", "AssertionError:", origin)) for origin in ("cpp.py:store", "ir.py:load")}
    assert len(keys) == 2


def signature(*steps):
    return Signature(steps=tuple(tuple(each.split()) for each in steps))


def test_a_repeat_is_recognised_and_another_bug_in_the_operation_is_not():
    cause = Cause("a", frozenset([str(TORCH)]), "value", (signature("gather negative-axis"),))
    assert recognise([cause], TORCH, "value", signature("flip", "gather long negative-axis")) is cause
    assert recognise([cause], TORCH, "value", signature("flip negative-axis", "gather empty")) is None
    assert recognise([cause], TORCH, "shape", signature("gather negative-axis")) is None
    assert recognise([cause], TORCH._replace(mode="aot"), "value", signature("gather negative-axis")) is None


def test_reduced_cases_are_one_cause_only_when_one_holds_the_other():
    narrow = ("value", signature("gather negative-axis"))
    assert same_cause(narrow, ("mutation", signature("flip", "gather negative-axis long")))
    assert not same_cause(narrow, ("value", signature("gather empty")))
    assert not same_cause(narrow, ("value", signature("gather negative-axis", "matmul")))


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


def test_a_known_cause_hides_no_other_symptom():
    cause = Cause("a", frozenset([str(TORCH)]), "crash", (signature("gather"),), known=True)
    assert recognise([cause], TORCH, "crash", signature("gather")) is cause
    assert recognise([cause], TORCH, "value", signature("gather")) is None


def test_compiler_errors_are_told_apart_by_the_complaint():
    message = "C++ compile error\n\nCommand:\ng++ a.cpp -O3 -shared\n\nOutput:\na.cpp:3:1: error: {}\n  3 | x\n"
    assert backends()["torch"].gist(message.format("no match for operator")) == "no match for operator"
