"""`torch:cpu:aoti`. A package takes seconds to build, so each test shows several things."""

from dataclasses import replace

import pytest

from harness.backends.emit import emit
from harness.backends.targets import mode_of, parse_target
from harness.check.case import check_case, check_source
from harness.check.selection import select_targets
from harness.script.checks import failed_at_a_check
from harness.script.writer import script
from harness.worker.judge import run_calls
from harness.worker.pool import UnavailableError
from oracles.case_file import load_case
from oracles.reference import expectations
from tests.harness.shorthand import REAL_BUGS, case_of, run_script, step

AOTI = parse_target("torch:cpu:aoti")
TYPES = {"x": "float32[2,2]", "row": "float32[2]"}
ADD_ROW = [step("assign", None, "x", "row", key=[0], combine="add"), step("index", "y", "x", key=[1])]
CALL = {"x": [[1, 2], [3, 4]], "row": [10, 20]}
COUNTING = """
from unittest import mock

def run(*inputs, packaged=run):
    with mock.patch("torch._inductor.aoti_load_package", wraps=torch._inductor.aoti_load_package) as load:
        results = packaged(*inputs)
    notes.add(f"loaded {load.call_count} in call {len(notes)}")
    return results
"""


def source_of(case):
    return emit(case, mode_of(AOTI).backend, AOTI)


def test_a_package_writes_its_inputs_and_serves_the_calls_that_have_its_strides(pool):
    transposed = {
        "inputs": {"row": [1, 1]},
        "views": {"x": {"buffer": "b", "strides": [1, 2]}},
        "buffers": {"b": [1, 2, 3, 4]},
    }
    case = case_of(TYPES, ADD_ROW, ["y"], CALL, CALL | {"row": [5, 6]}, transposed)
    source = source_of(case)
    verdict = check_source(pool, replace(source, program=source.program + COUNTING), AOTI, expectations(case))
    assert (verdict.limit, verdict.mismatches) == (None, [])
    assert [seen.after["x"].array[0].tolist() for seen in verdict.results] == [[11, 22], [6, 8], [2, 4]]
    assert verdict.results[-1].notes == {"loaded 1 in call 0", "loaded 0 in call 1", "loaded 1 in call 2"}


def test_a_wrong_value_is_flagged_and_its_reproducer_fails_by_itself(pool, tmp_path):
    case = load_case(REAL_BUGS / "torch_shift_slice_clone.json")
    mismatch = check_case(pool, case, AOTI).mismatches[0]
    assert mismatch.kind in ("value", "mutation")
    text = script(case, AOTI, mismatch, bare=True)
    assert "aoti_compile_and_package" in text
    assert failed_at_a_check(run_script(text, tmp_path, **pool.environment(AOTI)).stderr)


def test_a_function_that_is_not_exported_fails_the_target(pool):
    source = source_of(case_of(TYPES, ADD_ROW, ["y"], CALL))
    with pytest.raises(UnavailableError, match="not exported"):
        run_calls(pool, replace(source, program=f"{source.program}run = program"), AOTI)


def test_gradients_and_writes_to_shared_inputs_are_limits(pool):
    body = {"params": ["a"], "steps": [step("flip", "r", "a")], "result": "r"}
    shared = {
        "views": {"x": {"buffer": "b", "strides": [2, 1]}, "row": {"buffer": "b", "strides": [1], "offset": 4}},
        "buffers": {"b": [1, 2, 3, 4, 5, 6]},
    }
    write = [step("constant", "one", dtype="float32", values=[1]), step("assign", None, "x", "one", key=[0])]
    cases = case_of(TYPES, [step("grad", "y", "x", body=body)], ["y"], CALL), case_of(TYPES, write, ["row"], shared)
    assert [check_case(pool, case, AOTI).limit.name for case in cases] == ["export-reverse-mode", "shared-writes"]


def test_it_runs_only_when_it_is_asked_for():
    chosen = [AOTI in select_targets(patterns).targets for patterns in ([], ["torch:*"], [str(AOTI)])]
    assert chosen == [False, False, True]
