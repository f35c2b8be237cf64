"""`check` and `--replace` with functions of MLX."""

import pytest

from harness.backends.targets import parse_target
from harness.calls.source.recorded import UnreducedError, recorded
from harness.calls.triage import reproducer
from harness.worker.own_code import parse_own
from oracles.function_case import case_of
from tests.harness.shorthand import ROOT, read_run, run_script, tensorparity

MODULE = "tests.calls.in_mlx"


def subject(trying, function, reference):
    return trying(f"{MODULE}:{function}", reference and f"{MODULE}:{reference}", f"{MODULE}:inputs")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("reference", "mode", "gradient"), [("pooled_in_numpy", "eager", ""), (None, "compiled", "dense")]
)
def test_a_right_function_passes(trying, reference, mode, gradient, dtype):
    judged = subject(trying, "pooled", reference).judged(f"mlx:cpu:{mode}", rows=4, dtype=dtype, gradient=gradient)
    assert (judged.wrong, judged.elements > 0) == (None, True)


@pytest.mark.parametrize(
    ("function", "reference", "mode", "part"),
    [
        ("pooled_without_the_last", "pooled_in_numpy", "eager", "result"),
        ("pooled_with_a_wrong_gradient", "pooled", "eager", "gradient"),
        ("negated_when_compiled", None, "compiled", "result"),
    ],
)
def test_a_wrong_function_is_found_and_its_reproducer_fails(trying, tmp_path, function, reference, mode, part):
    tried, target = subject(trying, function, reference), parse_target(f"mlx:cpu:{mode}")
    case = case_of(tried.call(rows=4, gradient="dense" if part == "gradient" else ""))
    judged = tried.trials.run(case, target)
    assert judged.wrong.part == part
    failed = run_script(reproducer(tried.trials, case, target, judged, {}), tmp_path, PYTHONPATH=str(ROOT))
    assert "Not equal to tolerance" in failed.stderr


def test_a_function_is_not_reduced_as_source_and_the_reason_is_given(trying):
    tried = subject(trying, "pooled", None)
    with pytest.raises(UnreducedError, match="MLX function are not recorded"):
        recorded(tried.trials, case_of(tried.call(rows=4)))


def test_replace_finds_a_wrong_stand_in(tmp_path):
    options = ("--replace", f"mlx.core.take={MODULE}:take_of_the_first", "--programs", 5, "--seed", 1, "--jobs", 1)
    done = tensorparity("fuzz", *options, "--out", tmp_path, cwd=ROOT)
    assert done.returncode == 1, done.stdout + done.stderr
    assert list(read_run(tmp_path)["targets"]) == ["mlx:cpu:eager"]
    assert f"{MODULE}.take_of_the_first(" in next(tmp_path.glob("findings/*/repro.py")).read_text()


@pytest.mark.parametrize(("name", "framework"), [("addmm", "torch"), ("mx.addmm", "mlx"), ("slice_update", "mlx")])
def test_a_name_without_its_module_is_mlxs_only_if_no_other_framework_has_it(name, framework):
    (replacement,) = parse_own([f"{name}=kernels:own"], []).replacements
    assert replacement.framework == framework
