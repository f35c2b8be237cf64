"""No bug of a user's function fits through what is not its fault, and its report names what triggers it."""

import pytest

from harness.backends.targets import parse_target
from harness.check.case import check_case
from harness.own.frameworks import framework_of
from harness.reduce.reducer import Reducer
from harness.script.writer import Circumstances, script
from harness.triage.describe import describe
from harness.worker.own_code import parse_own
from harness.worker.pool import WorkerOptions, WorkerPool
from tests.harness.shorthand import ROOT, TORCH, case_of, faulty_torch, run_script, step
from tests.harness.test_own_functions import DATA, DERIVED, FORWARD, MAPPED, PLAIN, TYPES, add, transformed

FUNCTIONAL = case_of(TYPES, [transformed("grad", "v", "x", "i")], ["y"], DATA)
SLY = {"torch": "torch.index_add=tests.harness.sly_kernels", "jax": "jnp.flip=tests.harness.sly_jax_kernels"}
SLY["tf"] = "tf.reverse=tests.harness.sly_tf_kernels"


def flip_under(op=None, *more, **attributes):
    body = {"params": ["a"], "steps": [step("flip", "z", "a")], "result": "z"}
    steps = [step(op, "y", "x", *more, body=body, **attributes) if op else step("flip", "y", "x")]
    return case_of({"x": "float32[2,2]"}, steps, ["y"], {"x": [[1, 2], [3, 4]]})


INNER = step("grad", "g", "b", body={"params": ["a"], "steps": [step("flip", "z", "a")], "result": "z"})
OUTER = step("grad", "y", "x", body={"params": ["b"], "steps": [INNER], "result": "g"})
SECOND_DERIVATIVE = case_of({"x": "float32[2]"}, [OUTER], ["y"], {"x": [1, 2]})


def checked(pool, name, case, target=TORCH):
    pool.options = WorkerOptions(own=parse_own([f"{SLY[target.framework]}:{name}"], []))
    return check_case(pool, case, target)


def outcome(*arguments):
    verdict = checked(*arguments)
    return verdict.limit.name if verdict.limit else [found.kind for found in verdict.mismatches]


@pytest.fixture(scope="module")
def pool():
    """Not the shared one, whose workers must not have the user's code."""
    with pytest.MonkeyPatch.context() as patch, WorkerPool() as own:
        patch.chdir(ROOT)
        yield own


@pytest.mark.parametrize(
    ("name", "case", "wanted"),
    [
        ("wrapper", PLAIN, []),
        ("wrapper", FORWARD, []),
        ("races_unless_deterministic", PLAIN, ["value"]),
        ("shifts_in_training", PLAIN, ["value"]),
        ("shifts_in_training_without_a_backward", PLAIN, ["value"]),
        ("older_backward_has_a_typo", PLAIN, ["exception"]),
        ("older_backward_has_a_typo", DERIVED, ["exception"]),
        ("older_backward_has_a_typo", FUNCTIONAL, "no-rule"),
        ("raises_in_training", PLAIN, ["exception"]),
        ("raises_in_training", FUNCTIONAL, ["exception"]),
        ("inference_only", PLAIN, []),
        ("inference_only", DERIVED, "no-rule"),
        ("detaches_source", DERIVED, ["value"]),
        ("detaches_source", FORWARD, ["value"]),
        ("detaches_all", FUNCTIONAL, "no-rule"),
        ("detaches_all_and_doubles", FUNCTIONAL, ["value"]),
        ("overwrites_what_backward_needs", FUNCTIONAL, ["exception"]),
        ("only_backward", FUNCTIONAL, []),
        ("only_backward", FORWARD, "no-rule"),
        ("only_backward", MAPPED, "no-rule"),
        ("backward_has_a_typo", DERIVED, ["exception"]),
        ("backward_has_a_typo", FUNCTIONAL, ["exception"]),
        ("backward_takes_too_few", DERIVED, ["exception"]),
        ("backward_has_the_wrong_shape", FUNCTIONAL, ["exception"]),
        ("backward_gives_zeros", DERIVED, ["value"]),
        ("backward_meets_a_missing_dtype", DERIVED, ["exception"]),
        ("backward_is_unwritten", DERIVED, "no-rule"),
        ("jvp_doubles", FORWARD, ["value"]),
        ("vmap_rule_raises", MAPPED, ["exception"]),
        ("vmap_rule_forgets_its_axis", MAPPED, ["exception"]),
        ("always_raises", MAPPED, ["exception"]),
        ("imitates_a_refusal", MAPPED, ["exception"]),
        ("meets_a_missing_dtype", PLAIN, ["exception"]),
        ("miscalls_its_namesake", PLAIN, ["exception"]),
        ("decorated_and_takes_three", PLAIN, "declined"),
        ("decorated_and_takes_three", MAPPED, "declined"),
        ("fake_has_a_typo", DERIVED, "no-rule"),
    ],
)
def test_in_pytorch(pool, name, case, wanted):
    assert outcome(pool, name, case) == wanted


@pytest.mark.parametrize(
    ("name", "mode"),
    [("raises_when_compiled", "aot"), ("fake_has_a_typo", "aot"), ("fake_has_the_wrong_shape", "inductor")],
)
def test_its_own_error_under_a_compiler_is_not_untraceable(pool, name, mode):
    assert outcome(pool, name, PLAIN) == []
    assert outcome(pool, name, PLAIN, TORCH._replace(mode=mode)) == ["exception"]


@pytest.mark.parametrize(
    ("target", "name", "case", "wanted"),
    [
        ("jax:cpu:eager", "only_reverse", flip_under("grad"), []),
        ("jax:cpu:eager", "only_reverse", flip_under("jvp", "x"), "no-rule"),
        ("jax:cpu:eager", "forward_rule_shifts", flip_under(), ["value"]),
        ("jax:cpu:eager", "backward_has_a_typo", flip_under("grad"), ["exception"]),
        ("jax:cpu:jit", "backward_has_a_typo", flip_under("grad"), ["exception"]),
        ("jax:cpu:jit", "backward_forgets_its_tuple", flip_under("grad"), ["exception"]),
        ("jax:cpu:eager", "through_numpy", flip_under(), []),
        ("jax:cpu:eager", "through_numpy", flip_under("vmap", in_axes=[0]), "no-rule"),
        ("jax:cpu:jit", "through_numpy", flip_under(), "untraceable"),
        ("jax:cpu:jit", "in_pallas", flip_under("grad"), "no-rule"),
        ("jax:cpu:eager", "in_pallas_with_a_rule", flip_under("grad"), []),
        ("jax:cpu:eager", "in_pallas_with_a_rule", SECOND_DERIVATIVE, "no-rule"),
        ("jax:cpu:eager", "backward_has_the_wrong_shape", flip_under("grad"), ["exception"]),
        ("jax:cpu:eager", "vmap_rule_raises", flip_under("vmap", in_axes=[0]), ["exception"]),
        ("jax:cpu:eager", "needs_64_bits", flip_under(), ["value"]),
        ("tf:cpu:eager", "right", flip_under("grad"), []),
        ("tf:cpu:eager", "gradient_has_a_typo", flip_under("grad"), ["exception"]),
        ("tf:cpu:eager", "gradient_reads_none", flip_under("grad"), ["exception"]),
        ("tf:cpu:eager", "stops_half_the_gradient", flip_under("grad"), ["value"]),
        ("tf:cpu:eager", "through_numpy", flip_under("grad"), "no-rule"),
        ("tf:cpu:graph", "through_numpy", flip_under(), "untraceable"),
    ],
)
def test_in_jax_and_tensorflow(pool, target, name, case, wanted):
    assert outcome(pool, name, case, parse_target(target)) == wanted


def test_a_missing_derivative_excuses_only_the_output_that_needs_it(pool):
    """The function is right for `v`, and wrong for its strided view."""
    steps = [
        transformed("grad", "v", "x", "i"),
        step("index", "w", "x", key=["::2"]),
        add("plain", "x", "i", "w"),
    ]
    case = case_of(TYPES, steps, ["y", "plain"], DATA)
    assert [found.name for found in checked(pool, "detached_and_ignoring_strides", case).mismatches] == ["plain"]


def test_a_call_on_integers_excuses_no_other(pool):
    steps = [add("j", "c", "c", "zeros"), add("z", "b", "j", "a")]
    body = {"params": ["a", "b", "c", "zeros"], "steps": steps, "result": "z"}
    derived = step("grad", "y", "v", "x", "i", "n", body=body)
    case = case_of(TYPES | {"n": "int64[2]"}, [derived], ["y"], DATA | {"n": [0, 0]})
    assert outcome(pool, "backward_gives_zeros", case) == ["value"]


def test_a_bug_of_the_framework_hides_no_other(monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    patch = (
        "flip = torch.Tensor.flip\n"
        "torch.Tensor.flip = lambda x, axis: flip(x, axis) + 1 if x.dtype == torch.float32 else x.view(7)\n"
        "add = torch.Tensor.index_add\n"
        "torch.Tensor.index_add = lambda x, *a, **k: x.view(7) if x.dtype == torch.int8 else add(x, *a, **k)"
    )
    monkeypatch.setenv(*faulty_torch(tmp_path, patch).popitem())
    steps = [add("y", "x", "i", "v"), step("flip", "z", "y")]
    wrong, raising = (
        case_of(TYPES | {"x": f"{t}[3]", "v": f"{t}[2]"}, steps, ["z"], DATA) for t in ("float32", "int32")
    )
    with WorkerPool() as faulty:
        assert [outcome(faulty, "wrapper", case) for case in (wrong, raising)] == ["framework-bug"] * 2
        assert outcome(faulty, "races_unless_deterministic", wrong) == ["value"]
        assert outcome(faulty, "always_raises", raising) == ["exception"]
        unsupported = case_of(TYPES | {"x": "int8[3]", "v": "int8[2]"}, steps[:1], ["y"], DATA)
        assert [outcome(faulty, name, unsupported) for name in ("wrapper", "doubles")] == [[], ["value"]]


def fails_as_a_script(pool, case, found, folder):
    text = script(case, TORCH, found, Circumstances(own=pool.options.own), bare=True)
    return "\nAssertionError" in run_script(text, folder).stderr


def test_a_reason_is_a_whole_sentence(pool):
    reason = checked(pool, "older_backward_has_a_typo", FUNCTIONAL).limit.reason
    assert reason.startswith("under a derivative, ")
    assert reason.endswith("it must override the setup_context staticmethod")


def test_a_mismatch_names_only_the_functions_that_ran(pool):
    options = [f"{SLY['torch']}:doubles", "torch.gather=tests.harness.sly_kernels:wrapper"]
    pool.options = WorkerOptions(own=parse_own(options, []))
    assert check_case(pool, PLAIN, TORCH).mismatches[0].functions == ("tests.harness.sly_kernels:doubles",)


def test_the_script_of_an_unwritten_element_fails(pool, tmp_path):
    (found,) = checked(pool, "leaves_zeros_unwritten", PLAIN).mismatches
    assert "nan" in found.message
    assert fails_as_a_script(pool, PLAIN, found, tmp_path)


def test_the_script_of_a_wrong_training_path_fails(pool, tmp_path):
    (found,) = checked(pool, "shifts_in_training", PLAIN).mismatches
    assert describe(PLAIN, TORCH, found).title.endswith("when its inputs need gradients")
    assert fails_as_a_script(pool, PLAIN, found, tmp_path)


def test_where_the_allocator_cannot_be_poisoned_both_modes_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setitem(vars(framework_of("torch")), "poison", "")
    with WorkerPool() as unpoisoned:
        (found,) = checked(unpoisoned, "wrong_if_empty_is_filled", PLAIN).mismatches
        assert found.variation.name == "filling_empty"
        assert outcome(unpoisoned, "races_unless_deterministic", PLAIN) == ["value"]
        assert outcome(unpoisoned, "wrapper", PLAIN) == []


WINDOW = step("put_window", "y", "x", "i", "v", size=2, combine="add", spelling={"torch": "index_add"})


@pytest.mark.parametrize(
    "case",
    [
        case_of(
            {"x": "float32[4]", "i": "int32[]", "v": "float32[]"}, [WINDOW], ["y"], {"x": [1] * 4, "i": -3, "v": 5}
        ),
        case_of(
            {"x": "float32[3]", "i": "int64[2]", "v": "float32[90]"},
            [step("index", "w", "v", key=["5::50"]), add("y", "x", "i", "w")],
            ["y"],
            DATA | {"i": [0, 1], "v": list(range(90))},
        ),
    ],
)
def test_a_report_shows_the_call_and_names_the_layout(pool, case):
    reducer = Reducer(case, lambda candidate: outcome(pool, "ignores_source_strides", candidate) == ["value"], 60)
    reducer.show_arguments(60)
    (found,) = checked(pool, "ignores_source_strides", reducer.case).mismatches
    assert describe(reducer.case, TORCH, found).title == (
        "index_add gives wrong values with a source that is not contiguous"
    )
    text = script(reducer.case, TORCH, found, Circumstances(own=pool.options.own), bare=True)
    assert f"ignores_source_strides(x, 0, {', '.join(reducer.case.program.steps[-1].args[1:])})\n" in text
    assert all(buffer.size <= 4 for buffer in reducer.case.calls[0].buffers.values())


def test_a_later_step_that_fails_on_the_strides_of_a_right_result_is_the_frameworks_bug(pool):
    types = {"x": "float32[2,2]", "i": "int64[1]", "v": "float32[1,2]", "j": "int64[2]"}
    added = step("put", "a", "x", "i", "v", axis=0, combine="add", spelling={"torch": "index_add"})
    flat = step("take", "y", "a", "j", axis=None, spelling={"torch": "take_along_dim"})
    case = case_of(types, [added, flat], ["y"], {"x": [[1, 2], [3, 4]], "i": [0], "v": [[5, 6]], "j": [0, 1]})
    assert outcome(pool, "returns_columns_first", case) == "framework-bug"
    assert outcome(pool, "doubles_columns_first", case) == ["exception"]
