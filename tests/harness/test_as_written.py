"""Programs as people write them: mistakes, custom operators, the compilers' defaults, and no needless precaution."""

from typing import get_args

import pytest

from harness.backends import backends
from harness.backends.emit import emit
from harness.backends.targets import parse_target
from harness.check.case import check_case
from harness.script.writer import script
from oracles.case import Settings
from oracles.case_file import load_case
from oracles.ops.misuse import Mistake
from tests.harness.shorthand import ROOT, TORCH, case_of, step

AOT = parse_target("torch:cpu:aot")
AS_WRITTEN = ROOT / "benchmarks" / "real_bugs" / "as_written"
_OTHERS = {
    "read": ("int64[1]", [2]),
    "write": ("int64[1]", [2]),
    "dtypes": ("int32[2,1]", [1, 2]),
    "enlarge": ("float32[2,2]", [1, 2, 3, 4]),
    **dict.fromkeys(("matmul", "broadcast", "lanes"), ("float32[3,1]", [1, 2, 3])),
}


def source_of(case, target):
    return emit(case, backends()[target.framework], target).program


@pytest.mark.parametrize("mistake", [each for each in get_args(Mistake) if each != "assign"])
def test_eager_mode_refuses_each_spelling_of_a_mistake_and_not_for_a_slip_in_its_source(pool, mistake):
    type_, values = _OTHERS.get(mistake, ("float32[2,1]", [1, 2]))
    for name in backends()["torch"].spellings.names["misuse"]:
        steps = [step("misuse", "z", "x", "y", mistake=mistake, spelling={"torch": name})]
        case = case_of({"x": "float32[2,1]", "y": type_}, steps, ["z"], {"x": [1, 2], "y": values})
        failure = check_case(pool, case, TORCH).results[0].failure
        assert failure.summary.partition(":")[0] in ("RuntimeError", "IndexError", "ValueError"), name


def test_custom_operators_return_write_and_fill(pool):
    steps = [
        step("take", "a", "x", "i", spelling={"torch": "custom_op"}),
        step("take", "b", "a", "i", spelling={"torch": "custom_op_out"}),
        step("put", None, "x", "i", "b", combine="add", spelling={"torch": "custom_op"}),
    ]
    case = case_of({"x": "int32[3]", "i": "int64[3]"}, steps, ["b"], {"x": [1, 2, 3], "i": [1, 2, 0]})
    assert source_of(case, AOT).count("torch.library.custom_op") == 3
    verdict = check_case(pool, case, AOT)
    assert (verdict.limit, verdict.mismatches) == (None, [])
    assert verdict.results[0].after["x"].array.tolist() == [3, 5, 4]


def test_with_its_defaults_the_compiler_meets_a_plain_mask(pool):
    inputs, steps = {"x": "int32[3]", "m": "bool[3] true=2"}, [step("index", "y", "x", "m", key=["@"])]
    case = case_of(inputs, steps, ["y"], {"x": [1, 2, 3], "m": [True, False, True]}, any_python=True)
    assert "x[m]" in source_of(case, AOT)
    assert "fullgraph" not in source_of(case, AOT)
    assert "nonzero_static" in source_of(case.with_settings(Settings()), AOT)
    verdict = check_case(pool, case, AOT)
    assert (verdict.limit, verdict.mismatches) == (None, [])


def test_a_sum_that_stalls_is_a_finding_only_where_others_are_wide(pool):
    case = load_case(AS_WRITTEN / "torch_half_index_put_stalls.json")
    assert check_case(pool, case, parse_target("jax:cpu:jit")).limit.name == "narrow-sums"
    by_scatter = case.program.steps[-1].replace(spelling={"torch": "flat"})
    verdict = check_case(pool, case.respelled((*case.program.steps[:-1], by_scatter)), TORCH)
    assert (verdict.limit, verdict.mismatches) == (None, [])


def test_a_short_script_says_contiguous_only_where_that_does_something():
    turned, flat = step("transpose", "t", "x", axes=[1, 0]), {"shape": [4], "spelling": {"torch": "view"}}
    steps = [turned, step("reshape", "a", "x", **flat), step("reshape", "b", "t", **flat)]
    case = case_of({"x": "int32[2,2]"}, steps, ["a", "b"], {"x": [1, 2, 3, 4]})
    assert [script(case, TORCH, bare=bare).count(".contiguous()") for bare in (False, True)] == [2, 1]
