"""`--replace` and `--setup`: the user's function is blamed for its own faults, and for no others."""

import contextlib
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from harness.api import InputError, UnavailableError, assert_replaces
from harness.backends import backends
from harness.backends.emit import emit
from harness.backends.targets import parse_target
from harness.check.case import check_case
from harness.check.probe import locate
from harness.own.rewrite import rewritten
from harness.worker.own_code import parse_own
from harness.worker.pool import WorkerOptions, WorkerPool
from oracles.case_file import save_case
from tests.harness.shorthand import ROOT, TORCH, case_of, faulty_torch, read_run, step, tensorparity

KERNELS = "tests.harness.own_kernels"
TYPES = {"x": "float32[3]", "i": "int64[2]", "v": "float32[2]"}
DATA = {"x": [0, 2, 3], "i": [1, 1], "v": [1, 2]}


def add(out, *args):
    return step("put", out, *args, combine="add", spelling={"torch": "index_add"})


def transformed(op, *args, spelling="", **attributes):
    body = {"params": ["a", "b", "c"], "steps": [add("z", "b", "c", "a")], "result": "z"}
    return step(op, "y", *args, body=body, spelling={"torch": spelling or op}, **attributes)


PLAIN = case_of(TYPES, [add("y", "x", "i", "v")], ["y"], DATA)
IN_PLACE = case_of(TYPES, [add(None, "x", "i", "v")], [], DATA)
MAPPED = case_of(TYPES, [transformed("vmap", "v", "x", "i", in_axes=[0, None, None])], ["y"], DATA)
DERIVED = case_of(TYPES, [transformed("grad", "v", "x", "i", spelling="autograd")], ["y"], DATA)
FORWARD = case_of(TYPES, [transformed("jvp", "v", "x", "i", "v")], ["y"], DATA)
FLIP = case_of({"x": "float32[3]"}, [step("flip", "y", "x")], ["y"], {"x": [1, 2, 3]})


@pytest.fixture(scope="module")
def verdict_of():
    """One worker serves every function, since each has a name of its own."""
    with contextlib.chdir(ROOT), WorkerPool() as pool:

        def verdict_of(name, case, function="torch.index_add", target=TORCH):
            pool.options = WorkerOptions(own=parse_own([f"{function}={KERNELS}:{name}"], []))
            verdict = check_case(pool, case, target)
            return verdict.limit.name if verdict.limit else [found.kind for found in verdict.mismatches]

        yield verdict_of


@pytest.mark.parametrize(
    ("name", "case", "outcome"),
    [
        ("right", PLAIN, []),
        ("right", IN_PLACE, []),
        ("right", MAPPED, []),
        ("right", FLIP, "not-called"),
        ("subtracts", PLAIN, ["value"]),
        ("subtracts", IN_PLACE, ["mutation"]),
        ("subtracts", MAPPED, ["value"]),
        ("through_numpy", PLAIN, []),
        ("through_numpy", MAPPED, "no-rule"),
        ("through_numpy", DERIVED, "no-rule"),
        ("sums_wider", FORWARD, "framework-bug"),
        ("wrong_backward", DERIVED, ["value"]),
        ("declines", PLAIN, "declined"),
        ("takes_three", PLAIN, "declined"),
        ("miscalls_a_helper", PLAIN, ["exception"]),
        ("aborts", MAPPED, ["crash"]),
        ("leaves_zeros_unwritten", PLAIN, ["value"]),
    ],
)
def test_what_a_function_is_blamed_for(verdict_of, name, case, outcome):
    assert verdict_of(name, case) == outcome


def test_a_missing_rule_does_not_excuse_a_crash(verdict_of):
    case = DERIVED.with_calls(
        [*DERIVED.calls, *case_of(TYPES, [add("y", "x", "i", "v")], ["y"], DATA | {"v": [9, 9]}).calls]
    )
    assert verdict_of("through_numpy_until_it_aborts", case) == ["crash"]


def test_a_function_that_writes_in_place(verdict_of):
    outcomes = [verdict_of(*each, "torch.Tensor.index_add_") for each in (("in_place", IN_PLACE), ("in_place", PLAIN))]
    assert outcomes == [[], "not-called"]
    assert verdict_of("in_place_twice", IN_PLACE, "torch.Tensor.index_add_") == ["mutation"]


def test_a_compiler_that_cannot_trace_it_is_no_bug_and_its_own_error_still_is(verdict_of):
    aot = TORCH._replace(mode="aot")
    assert verdict_of("through_numpy", PLAIN, target=aot) == "untraceable"
    assert verdict_of("miscalls_a_helper", PLAIN, target=aot) == ["exception"]
    assert verdict_of("subtracts", PLAIN, target=aot) == ["value"]


def test_the_data_sets_after_a_declined_one_still_run(verdict_of):
    case = case_of(TYPES, [add("y", "x", "i", "v")], ["y"], DATA | {"v": ["nan", 1]}, DATA, DATA | {"v": [9, 9]})
    assert verdict_of("declines_nan_and_subtracts_the_rest", case.with_calls(case.calls[:2])) == []
    assert verdict_of("declines_nan_and_subtracts_the_rest", case) == ["value"]


def test_a_sum_in_half_precision_is_less_than_the_framework_gives(verdict_of):
    data = {"a": [[1.0] * 40], "b": [[2048.0]] + [[0.75]] * 39}
    case = case_of({"a": "float16[1,40]", "b": "float16[40,1]"}, [step("matmul", "y", "a", "b")], ["y"], data)
    assert verdict_of("adds_in_half", case, "torch.matmul") == ["value"]
    assert verdict_of("adds_in_float32", case, "torch.matmul") == []


def test_the_frameworks_own_bug_is_not_blamed_on_it(monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv(*faulty_torch(tmp_path, "torch.Tensor.flip = lambda x, axis: x + 1").popitem())
    case = case_of(TYPES, [add("y", "x", "i", "v"), step("flip", "z", "y")], ["y", "z"], DATA)
    with WorkerPool(WorkerOptions(own=parse_own([f"torch.index_add={KERNELS}:right"], []))) as pool:
        assert check_case(pool, case, TORCH).limit.name == "framework-bug"
        pool.options = WorkerOptions(own=parse_own([f"torch.index_add={KERNELS}:subtracts"], []))
        assert [found.name for found in check_case(pool, case, TORCH).mismatches] == ["y", "z"]


@pytest.mark.parametrize(
    ("target", "function", "steps", "call"),
    [
        ("jax:cpu:jit", "jax.numpy.matmul", [step("matmul", "y", "x", "x")], "y = x_module.f(x, x)"),
        ("tf:cpu:graph", "tf.linalg.matmul", [step("matmul", "y", "x", "x")], "y = x_module.f(x, x"),
        ("jax:cpu:jit", "jnp.max", [step("reduce", "y", "x", fn="max")], "y = x_module.f(x"),
        ("jax:cpu:jit", "jnp.max", [step("assign", "y", "x", "x", key=[":"], combine="max")], "].max(x)"),
    ],
)
def test_how_a_call_is_rewritten(target, function, steps, call):
    """The module is named like a value, and gets another name."""
    target, case = parse_target(target), case_of({"x": "float32[2,2]"}, steps, ["y"], {"x": [[1, 2], [3, 4]]})
    source = emit(case, backends()[target.framework], target)
    assert call in rewritten(source, target, parse_own([f"{function}=x:f"], []).replacements).source.program


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["torch.index_add"], "write FUNCTION=MODULE:NAME"),
        (["torch.index_add=kernels.add"], "write MODULE:NAME"),
        (["torch.index_add=os:system('x')"], "write MODULE:NAME"),
        (["torch.index_add=src/kernels.py:add"], "such as src.kernels:add"),
        (["torch.index_ad=k:f"], "did you mean torch.index_add"),
        (["gather=k:f"], "put its module before the name"),
        (["torch.index_add=k:f", "index_add=k:g"], "k:f already replaces torch.index_add"),
    ],
)
def test_a_bad_option_names_its_cause(texts, words):
    with pytest.raises(InputError, match=words):
        parse_own(texts, [])


@pytest.fixture
def in_project(tmp_path):
    """Runs the command in a folder that has the user's module, under the name of one of a worker's own files."""
    shutil.copy(Path(__file__).with_name("own_kernels.py"), tmp_path / "process.py")
    return lambda *arguments: tensorparity(*arguments, cwd=tmp_path)


QUICK = ("fuzz", "--jobs=1", "--seed=1", "--out=run")


def test_a_campaign_finds_the_bug_and_only_the_command_line_names_the_code(in_project, tmp_path):
    option = "--replace=torch.index_add=process:subtracts"
    result = in_project(*QUICK, "--programs=3", "--dtype=float32", option, "--history=h")
    assert result.returncode == 1, result.stdout + result.stderr
    finding = min(read_run(tmp_path / "run")["findings"], key=lambda each: each["operations"])
    assert (finding["severity"], finding["confirmed"]) == ("silent", True)
    assert finding["title"].startswith("process:subtracts in PyTorch eager: index_add gives wrong values")
    folder = f"run/findings/{finding['id']}"
    assert "process" not in (tmp_path / folder / "case.json").read_text()
    failed = subprocess.run([sys.executable, f"{folder}/repro.py"], cwd=tmp_path, capture_output=True, text=True)
    assert "AssertionError" in failed.stderr
    without = in_project("replay", folder)
    assert (without.returncode, option in without.stderr) == (2, True)
    assert in_project("replay", folder, option).returncode == 1
    mixed = in_project("fuzz", "--programs=1", "--target=torch:cpu:eager", "--history=h")
    assert (mixed.returncode, "a history of its own" in mixed.stderr) == (2, True)


def test_a_kernel_without_rules_passes_and_its_declines_are_shown(in_project, tmp_path):
    result = in_project(*QUICK, "--programs=40", "--replace=torch.index_add=process:through_numpy")
    assert result.returncode == 0, result.stdout + result.stderr
    checked = read_run(tmp_path / "run")["targets"]["torch:cpu:eager"]["replaced"]["torch.index_add"]
    assert 30 <= checked <= 40  # those with an empty tensor do not count
    assert f"process:through_numpy was checked in place of torch.index_add in {checked} programs" in result.stdout
    assert "declined: NotImplementedError: float32 only" in result.stdout


def test_a_function_that_declines_everything_is_no_pass(in_project):
    result = in_project(*QUICK, "--time=2s", "--replace=torch.index_add=process:declines")
    assert (result.returncode, "process:declines gave no result" in result.stdout) == (3, True)


def test_a_case_that_never_calls_it_is_not_checked(in_project, tmp_path):
    save_case(FLIP, tmp_path / "flip.json")
    result = in_project("replay", "flip.json", "--replace=torch.index_add=process:right")
    assert (result.returncode, "does not call the function" in result.stdout) == (3, True)


def test_code_that_does_not_load_is_bad_input(in_project, tmp_path):
    result = in_project(*QUICK, "--replace=torch.index_add=absent:f")
    assert (result.returncode, "No module named 'absent'" in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "run").exists()


def test_each_way_of_not_loading_names_its_cause(monkeypatch):
    monkeypatch.chdir(ROOT)
    causes = {
        "NOT_A_FUNCTION": "cannot be called",
        "absent": "has no attribute 'absent'",
        "fails_to_start": "OSError: no such device (in own_kernels.py:fails_to_start)",
        "aborts": "SIGABRT",
    }
    with WorkerPool() as pool:
        for name, words in causes.items():
            pool.options = WorkerOptions(own=parse_own([], [f"{KERNELS}:{name}"]))
            assert words in locate(pool, TORCH).bad_input


@pytest.mark.parametrize(("setup", "mode"), [("override_flip", "eager"), ("compile_with_a_negating_backend", "aot")])
def test_setup_runs_first_and_once(monkeypatch, setup, mode):
    monkeypatch.chdir(ROOT)
    with WorkerPool(WorkerOptions(own=parse_own([], [f"{KERNELS}:{setup}"]))) as pool:
        verdicts = [check_case(pool, FLIP, TORCH._replace(mode=mode)) for _ in range(2)]
    assert [found.kind for verdict in verdicts for found in verdict.mismatches] == ["value", "value"]


def loses_the_sign(x, index, axis):
    return abs(x.take(index, axis))


def test_one_call_in_a_test():
    with pytest.raises(AssertionError, match=r"(?s)take gives wrong values.*test_own_functions.loses_the_sign\("):
        assert_replaces("jnp.take", loses_the_sign, dtypes=["float32"])
    with pytest.raises(InputError, match="top level of a module"):
        assert_replaces("jnp.take", lambda x, index, axis: x)


def test_one_call_is_no_pass_if_the_function_never_ran(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("harness.campaign.one_function._EMPTY_BATCHES", 5)
    with pytest.raises(UnavailableError, match="not today"):
        assert_replaces("torch.index_add", f"{KERNELS}:declines")


@pytest.mark.skipif(not find_spec("triton"), reason="needs triton, which has wheels only for Linux")
def test_the_triton_example(monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    assert assert_replaces("torch.index_add", "triton_kernels:index_add", programs=60).programs == 60


def test_the_pallas_example(monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    assert assert_replaces("jnp.matmul", "pallas_kernels:matmul", programs=8).programs == 8


def test_a_bug_in_a_tensorflow_kernel(monkeypatch):
    monkeypatch.chdir(ROOT)
    # Where the function is part of a longer spelling, its short result makes the next call raise.
    with pytest.raises(AssertionError, match=r"wrong shape|must be broadcastable"):
        assert_replaces("tf.math.unsorted_segment_sum", "benchmarks.kernels.in_tf:segment_sum.sized_by_largest_id")
