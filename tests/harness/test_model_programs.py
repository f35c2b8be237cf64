"""Training steps, loops and the bugs of real models, on the real frameworks."""

import pytest

from harness.backends.targets import mode_of, parse_target
from harness.check.case import check_case
from harness.experiments.sample import cut_to
from harness.script.writer import script
from oracles.case_file import load_case
from oracles.verdict import Mismatch
from tests.harness.shorthand import REAL_BUGS, case_of, run_script, step

MODELS = REAL_BUGS.with_name("models")
PRODUCT = {"params": ["p", "q"], "steps": [step("binary", "r", "p", "q", fn="mul")], "result": "r"}
TRAINING = case_of(
    {"w": "float32[2]", "b": "float32[2]", "c": "float32[2]"},
    [
        step("matmul", "seen", "b", "b"),
        step("backward", "g", "w", "seen", body=PRODUCT),
        step("assign", None, "c", "b", key=["..."], combine="add"),
    ],
    ["g"],
    {"w": [1, 1], "b": [1, 2], "c": [0, 0]},
)


@pytest.mark.parametrize("target", ["torch:cpu:eager", "torch:cpu:aot", "tf:cpu:graph", "jax:cpu:jit"])
def test_a_training_step_gives_its_gradient_with_and_without_a_switch(pool, target):
    target = parse_target(target)
    switches = list(mode_of(target).switches(TRAINING.settings).values())
    for switch in (None, *switches[-1:]):
        verdict = check_case(pool, TRAINING, target, switch)
        assert verdict.mismatches == []
        assert verdict.results[0].outputs["g"].array.tolist() == [5, 5]


def test_the_script_of_a_training_step_runs(tmp_path):
    assert run_script(script(TRAINING, parse_target("jax:cpu:jit"), bare=True), tmp_path).returncode == 0


@pytest.mark.parametrize("target", ["torch:cpu:eager", "tf:cpu:graph", "jax:cpu:jit"])
def test_a_write_to_a_diagonal_reaches_its_matrix(pool, target):
    steps = [step("diagonal", "d", "x", offset=1), step("assign", None, "d", "v", key=["..."], combine="add")]
    case = case_of({"x": "int32[2,3]", "v": "int32[2]"}, steps, [], {"x": [[1, 2, 3], [4, 5, 6]], "v": [10, 20]})
    verdict = check_case(pool, case, parse_target(target))
    assert verdict.results[0].after["x"].array.tolist() == [[1, 12, 3], [4, 5, 26]]


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("tf_xla_loop_stride_skipped", "tf:cpu:graph", "tf:cpu:xla"),
        ("torch_cumprod_second_derivative", "jax:cpu:jit", "torch:cpu:eager"),
        ("torch_grad_reads_updated_buffer", "torch:cpu:eager", "torch:cpu:aot"),
    ],
)
def test_a_reported_bug_is_flagged_only_where_it_is(pool, name, right, wrong):
    case = load_case(MODELS / f"{name}.json")
    kinds = [[each.kind for each in check_case(pool, case, parse_target(t)).mismatches] for t in (right, wrong)]
    assert kinds == [[], ["value"]]


def with_two_sizes(*steps):
    calls = [{"inputs": {"x": list(range(size)), "y": [1, 2]}, "shapes": {"x": [size]}} for size in (5, 6)]
    return case_of({"x": "float32[5]", "y": "float32[2]"}, steps, ["z"], *calls, dynamic=True)


def test_shapes_that_agree_only_for_the_sizes_given_are_no_bug_of_symbolic_tracing(pool):
    case = with_two_sizes(step("index", "s", "x", key=["::4"]), step("binary", "z", "s", "y", fn="mul"))
    verdict = check_case(pool, case, parse_target("jax:cpu:jit"))
    assert (verdict.mismatches, verdict.limit.name) == ([], "symbolic-shape")


def test_a_mismatch_on_the_first_call_keeps_the_calls_that_make_its_sizes_symbolic():
    case = cut_to(with_two_sizes(step("flip", "z", "x")), Mismatch("value", 0, "", name="z"))
    assert "symbolic_shape" in script(case, parse_target("jax:cpu:jit"))


def test_a_loop_whose_states_would_leave_xla_for_the_backward_pass_is_unsupported(pool):
    verdict = check_case(pool, load_case(MODELS / "torch_chained_scan_grad.json"), parse_target("tf:cpu:xla"))
    assert (verdict.mismatches, verdict.limit.name) == ([], "xla-list-at-boundary")


def test_a_loop_counter_under_vmap_is_not_taken_to_vary_because_its_bound_does(pool):
    """A row that it selects is then not mapped either, and torch refuses to write a mapped value into that in place."""
    write = step("put", "r", "row", "k", "value", spelling={"torch": "setitem"})
    turn = {"params": ["state", "rows", "k", "value", "n"], "steps": [step("take", "row", "rows", "n"), write]}
    loop = step("loop", "last", "a", "b", "c", "d", "e", stop=1, body=turn | {"result": "r"})
    body = {"params": list("abcde"), "steps": [loop], "result": "last"}
    mapped = step("vmap", "y", "z", "x", "i", "v", "stops", in_axes=[None, None, None, 0, 0], body=body)
    types = {"z": "float32[2]", "x": "float32[1,2]", "i": "int64[1]", "v": "float32[1]", "stops": "int64[1]"}
    case = case_of(types, [mapped], ["y"], {"z": [1, 2], "x": [[3, 4]], "i": [0], "v": [5], "stops": [1]})
    verdict = check_case(pool, case, parse_target("torch:cpu:eager"))
    assert (verdict.mismatches, verdict.limit) == ([], None)


def test_the_gradient_of_a_means_gradient_may_divide_its_terms_before_they_cancel(pool):
    steps = [step("reduce", "m", "b", fn="mean"), step("unary", "s", "m", fn="square")]
    gradient = step("grad", "g", "a", body={"params": ["b"], "steps": steps, "result": "s"})
    second = step("vjp", "y", "x", "x", body={"params": ["a"], "steps": [gradient], "result": "g"})
    case = case_of({"x": "float32[6]"}, [second], ["y"], {"x": [748, -5, -468, -290, 423, -406]})
    verdict = check_case(pool, case, parse_target("torch:cpu:eager"))
    assert (verdict.mismatches, verdict.limit) == ([], None)
