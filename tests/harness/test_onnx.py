"""`torch:cpu:onnx`. The shipped list has a case of each of its bugs, and those are run with the others."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

from harness.backends.backend import Switch
from harness.backends.emit import emit
from harness.backends.targets import mode_of, parse_target
from harness.check.case import check_case, check_source
from harness.check.selection import select_targets
from harness.experiments.narrow import Narrow
from harness.experiments.rerun import TrySwitches
from harness.script.writer import script
from harness.triage.evidence import blame_of
from harness.triage.trails import Observations
from oracles.reference import expectations
from tests.harness.shorthand import case_of, step
from tests.harness.triaging import KNOWN, SHIPPED_CASES, met

pytestmark = pytest.mark.skipif(not find_spec("onnxruntime"), reason="ONNX Runtime is not installed")
ONNX = parse_target("torch:cpu:onnx")
MODE = mode_of(ONNX)
WATCHING = """
import os

assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
run = through_onnx(program, start=lambda exported: notes.add(f"model {len(notes)}") or in_runtime(exported))
"""


def outcome(pool, types, steps, *calls):
    verdict = check_case(pool, case_of(types, steps, ["y"], *calls), ONNX)
    return verdict.limit.name if verdict.limit else [each.kind for each in verdict.mismatches]


def test_one_model_serves_the_calls_of_one_size_and_what_it_writes_comes_back(pool):
    # Only the exporter's second try, with Dynamo, captures a vmap over an inner axis.
    body = {"params": ["a"], "steps": [step("unary", "r", "a", fn="neg")], "result": "r"}
    write = step("assign", None, "x", "row", key=[0], combine="add")
    for last in (step("copy", "y", "x"), step("vmap", "y", "x", in_axes=[1], body=body)):
        calls = [{"x": [[1, 2], [3, 4]], "row": row} for row in ([10, 20], [5, 6])]
        case = case_of({"x": "float32[2,2]", "row": "float32[2]"}, [write, last], ["y"], *calls)
        source = emit(case, MODE.backend, ONNX)
        verdict = check_source(pool, replace(source, program=source.program + WATCHING), ONNX, expectations(case))
        assert (verdict.limit, verdict.mismatches, verdict.results[-1].notes) == (None, [], {"model 0"})
        assert [seen.after["x"].array[0].tolist() for seen in verdict.results] == [[11, 22], [6, 8]]


def blamed(pool, name):
    (sample,) = met(pool, SHIPPED_CASES[f"torch-onnx-{name}"], str(ONNX))
    switched = TrySwitches(sample, ("graph_optimizations", "onnxruntime")).run(pool)
    observations = Observations([each.observation for each in (sample, *switched)])
    return blame_of(sample.observation, observations), sample


@pytest.mark.parametrize("name", ["index-int32", "as-strided-of-view"], ids=["invalid model", "both raise"])
def test_the_exporter_is_blamed_for_an_error_of_the_runtime_on_a_bad_model(pool, name):
    assert blamed(pool, name)[0].startswith("The exporter is to blame")


def test_the_runtime_is_blamed_and_its_optimizer_is_named(pool):
    blame, sample = blamed(pool, "vector-times-batch")
    assert blame.startswith("ONNX Runtime is to blame")
    (narrowed,) = Narrow(sample, ONNX, ("graph_optimizations",)).run(pool)
    assert narrowed.observation.switch == "the optimizer MatmulTransposeFusion"


def test_only_a_nan_that_reaches_a_maximum_is_a_limit(pool):
    steps = [step("index", "row", "x", key=[0]), step("reduce", "y", "row", fn="max", axes=[0])]
    calls = {"x": [[1, "nan"], [3, 4]]}, {"x": [[1, "inf"], ["nan", 4]]}
    assert [outcome(pool, {"x": "float32[2,2]"}, steps, call) for call in calls] == ["onnx-nan-order", []]


def test_only_a_sum_that_may_overflow_is_a_limit(pool):
    steps = [step("reduce", "y", "x", fn="sum")]
    calls = {"x": [2**31 - 1, 1]}, {"x": [2**29, 1]}
    assert [outcome(pool, {"x": "int32[2]"}, steps, call) for call in calls] == ["onnx-large-sum", []]


def test_a_dtype_that_an_operator_or_its_kernel_lacks_is_a_limit(pool):
    steps = step("matmul", "y", "x", "x"), step("einsum", "y", "x", "x", equation="ij,ij->")
    limits = [outcome(pool, {"x": "uint8[1,1]"}, [each], {"x": [[2]]}) for each in steps]
    assert limits == ["onnx-dtype", "onnxruntime-kernel"]


def test_one_index_tuple_meets_the_limit_of_an_index_of_rank_0(pool):
    types, call = {"x": "float32[2]", "i": "int64[1]", "v": "float32[]"}, {"x": [1, 2], "i": [0], "v": 9}
    assert outcome(pool, types, [step("scatter_nd", "y", "x", "i", "v")], call) == "graph-break"


def test_attention_is_spelled_by_hand_at_a_rank_that_the_exporter_refuses():
    def is_fused(shape):
        attend = step("attention", "y", "x", "x", "x", "scale", spelling={"torch": "fused"})
        steps = [step("constant", "scale", dtype="float32", values=[2]), attend]
        case = case_of({"x": f"float32{shape}"}, steps, ["y"], {"x": np.ones(shape).tolist()})
        return "scaled_dot_product_attention" in emit(case, MODE.backend, ONNX).program

    assert [is_fused([1, 1, 2, 2]), is_fused([2, 2])] == [True, False]


@pytest.mark.parametrize(
    ("spelled", "index", "values"),
    [
        (step("put", "y", "x", "i", "v", axis=None, spelling={"torch": "put"}), "int64[1]", [3]),
        (
            step("index", "y", "x", "i", key=["@"], spelling={"torch": "masked_select"}),
            "bool[2,2] true=2",
            [[True, False]] * 2,
        ),
        (step("assign", "y", "x", "i", "v", key=[":", "@"]), "bool[2] true=1", [False, True]),
    ],
    ids=["put", "masked_select", "mask of a later axis"],
)
def test_a_spelling_that_the_exporter_refuses_gives_way_to_one_that_it_takes(pool, spelled, index, values):
    types = {"x": "float32[2,2]", "i": index, "v": "float32[]"}
    assert outcome(pool, types, [spelled], {"x": [[1, 2], [3, 4]], "i": values, "v": 9}) == []


def test_a_write_through_a_mask_of_the_first_axis_is_written_as_it_stands():
    types, call = (
        {"x": "float32[2,2]", "m": "bool[2] true=2", "v": "float32[]"},
        {"x": [[1, 2]] * 2, "m": [True] * 2, "v": 9},
    )
    case = case_of(types, [step("assign", "y", "x", "m", "v", key=["@", ":"])], ["y"], call)
    assert "[m, :] = v" in emit(case, MODE.backend, ONNX).program


def test_a_reproducer_turns_telemetry_off_before_any_import_and_fails_at_its_check(pool):
    case = SHIPPED_CASES["torch-onnx-scatter-mean"]
    mismatch = check_case(pool, case, ONNX).mismatches[0]
    for text in (script(case, ONNX, mismatch, bare=bare) for bare in (False, True)):
        assert text.index('ORT_DISABLE_TELEMETRY="1"') < text.index("import torch") < text.index("onnx")
    (raised,) = check_case(pool, case, ONNX, Switch("", f"exec({text!r}, {{}})")).mismatches  # it saves the imports
    assert raised.message.startswith("AssertionError: Not equal to tolerance")


def test_it_runs_only_when_it_is_asked_for_and_takes_no_listed_bug_of_inductor():
    chosen = [ONNX in select_targets(patterns).targets for patterns in ([], ["torch:*"], [str(ONNX)])]
    assert chosen == [False, False, True]
    modes = {parse_target(known.measured.target).mode for known in KNOWN if known.issue.names(str(ONNX))}
    assert modes == {"eager", "aot", "onnx"}
