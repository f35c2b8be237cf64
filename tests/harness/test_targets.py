"""Known values and real bugs on the real targets."""

import sys
import tomllib

import pytest

from harness.backends.targets import all_targets, mode_of, parse_target
from harness.check.case import check_case
from harness.check.probe import locate, probe, probe_builds, this_machine
from harness.check.selection import select_targets
from harness.script.checks import failed_at_a_check
from harness.script.writer import script
from harness.worker.pool import WorkerOptions, WorkerPool
from oracles.case_file import load_case
from oracles.errors import InputError
from oracles.rewrite import packed, packed_name
from tests.harness.shorthand import CPU_TARGETS, EXAMPLES, REAL_BUGS, case_of, run_script, step

KNOWN_VALUES = {
    "gather_columns": [[4, 3, 2, 1, 1, 2, 3, 4], [7, 6, 8, 6, 7, 8, 5, 6]],
    "gather_rows": [
        [1, 6, 11, 16], [13, 10, 7, 4], [9, 14, 3, 8], [5, 10, 7, 4], [9, 6, 15, 8], [1, 10, 7, 16], [5, 14, 11, 4],
    ],
    "last_row": [13, 14, 15, 16],
}  # fmt: skip
BUGS = tomllib.loads((REAL_BUGS.parent / "expected.toml").read_text())
GPU_TARGETS = [target for target in all_targets() if target.device == "gpu"]


def check_examples(pool, target):
    names = sorted(path.stem for path in EXAMPLES.glob("*.json"))
    cases = [load_case(EXAMPLES / f"{name}.json") for name in names]
    verdict = check_case(pool, packed(cases), target)
    assert verdict.limit is None
    assert verdict.mismatches == []
    for name, values in KNOWN_VALUES.items():
        output = packed_name(names.index(name), cases[names.index(name)].program.outputs[0])
        assert verdict.results[0].outputs[output].array.tolist() == values


def test_a_refusal_that_xla_means_is_a_limit(pool):
    case = case_of(
        {"m": "bool[1] true=1", "x": "float32[1,2,2]", "y": "float32[1,1,2]"},
        [step("index", "kept", "y", "m", key=[":", "@"]), step("matmul", "product", "kept", "x")],
        ["product"],
        {"m": [True], "x": [[[1, 2], [3, 4]]], "y": [[[1, 2]]]},
    )
    refused, ran = (check_case(pool, case, parse_target(f"tf:cpu:{mode}")) for mode in ("xla", "graph"))
    assert (refused.limit.name, refused.mismatches) == ("xla-dynamic-refusal", [])
    assert ran.results[0].outputs["product"].array.tolist() == [[[7, 10]]]


@pytest.mark.parametrize("target", CPU_TARGETS, ids=str)
def test_the_examples_give_their_known_values(pool, target):
    check_examples(pool, target)


def on_a_gpu(pool, target):
    if (report := locate(pool, target).report).status != "ran":
        pytest.skip(report.reason)
    return report


@pytest.mark.gpu
@pytest.mark.parametrize("target", GPU_TARGETS, ids=str)
def test_the_examples_give_their_known_values_on_a_gpu(pool, target):
    assert on_a_gpu(pool, target).device
    check_examples(pool, target)


@pytest.mark.gpu
@pytest.mark.parametrize("target", GPU_TARGETS, ids=str)
def test_a_gpu_does_not_round_to_tf32(pool, target):
    on_a_gpu(pool, target)
    needs_17_bits = [[2.0**16 + 1] * 64] * 64
    inputs = {"a": "float32[64,64]", "b": "float32[64,64]"}
    case = case_of(inputs, [step("matmul", "y", "a", "b")], ["y"], {"a": needs_17_bits, "b": [[1] * 64] * 64})
    assert check_case(pool, case, target).results[0].outputs["y"].array[0, 0] == 64 * (2**16 + 1)


@pytest.mark.gpu
@pytest.mark.parametrize("target", [parse_target("jax:gpu:eager"), parse_target("tf:gpu:xla")], ids=str)
def test_a_switch_takes_effect_on_a_gpu(pool, target):
    on_a_gpu(pool, target)
    case = load_case(EXAMPLES / "gather_rows.json")
    verdict = check_case(pool, case, target, mode_of(target).switches(case.settings)["algsimp"])
    assert (verdict.limit, verdict.mismatches) == (None, [])


@pytest.mark.parametrize("name", ["torch_shift_slice_clone", "jax_shifted_self_update", "tf_xla_mask_negative_index"])
def test_a_real_compiler_bug_is_flagged_and_its_reproducer_fails(pool, name, tmp_path):
    case, target = load_case(REAL_BUGS / f"{name}.json"), parse_target(BUGS[name]["target"])
    assert check_case(pool, case, target._replace(mode="eager")).mismatches == []
    mismatch = check_case(pool, case, target).mismatches[0]
    assert mismatch.kind == BUGS[name]["kind"]
    failed = run_script(script(case, target, mismatch, bare=True), tmp_path, **pool.environment(target))
    assert failed.returncode == 1
    assert failed_at_a_check(failed.stderr)


@pytest.mark.parametrize(
    ("target", "switch"),
    [
        ("torch:cpu:aot", "TORCHDYNAMO_DISABLE"),
        ("jax:cpu:jit", "JAX_DISABLE_JIT"),
        ("mlx:cpu:compiled", "MLX_DISABLE_COMPILE"),
    ],
)
def test_a_compiler_that_is_switched_off_fails_its_target(monkeypatch, target, switch):
    monkeypatch.setenv(switch, "1")
    with WorkerPool() as pool:
        report = probe(pool, parse_target(target)).report
    assert report.status == "failed"
    assert "not compiled" in report.reason


@pytest.mark.parametrize("target", ["torch:cpu:aot", "tf:cpu:graph", "jax:cpu:jit"])
def test_one_trace_serves_several_batch_sizes(pool, target):
    calls = [{"inputs": {"x": [[1, 2]] * rows, "w": [3, 4]}, "shapes": {"x": [rows, 2]}} for rows in (2, 3, 5)]
    case = case_of(
        {"x": "float32[2,2]", "w": "float32[2]"}, [step("matmul", "y", "x", "w")], ["y"], *calls, dynamic=True
    )
    verdict = check_case(pool, case, parse_target(target))
    assert [seen.outputs["y"].array.tolist() for seen in verdict.results] == [[11] * 2, [11] * 3, [11] * 5]


def test_globs_select_targets_in_order_and_once():
    chosen = select_targets(["jax:cpu:*", "*:cpu:eager"]).targets
    assert list(map(str, chosen)) == [
        "torch:cpu:eager",
        "tf:cpu:eager",
        "jax:cpu:eager",
        "jax:cpu:jit",
        "jax:cpu:sharded",
        "mlx:cpu:eager",
    ]
    with pytest.raises(InputError, match="unknown target"):
        select_targets(["torch:cpu:jit"])


def test_reports_record_no_variable_that_may_hold_a_secret(monkeypatch):
    for name in ("TF_VAR_database", "TORCH_HUB_TOKEN", "TF_XLA_FLAGS"):
        monkeypatch.setenv(name, "value")
    assert [name for name, value in this_machine().flags.items() if value == "value"] == ["TF_XLA_FLAGS"]


@pytest.mark.parametrize(
    ("module", "status"), [("raise OSError('libnccl: undefined symbol')", "failed"), ("", "unavailable")]
)
def test_on_a_gpu_machine_a_failed_import_is_broken_and_a_missing_device_is_not(monkeypatch, tmp_path, module, status):
    (tmp_path / "torch.py").write_text(module or "class cuda:\n    is_available = bool")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr("harness.check.probe._GPU_DEVICE_FILES", [tmp_path])
    with WorkerPool() as pool:
        assert locate(pool, parse_target("torch:gpu:eager")).report.status == status


@pytest.mark.parametrize("broken", ["old", "new"])
def test_in_a_comparison_a_build_that_does_not_import_is_named(tmp_path, broken):
    (tmp_path / "jax.py").write_text(f"raise OSError({'unloadable ' * 60!r})")
    pythons = {"old": sys.executable, "new": sys.executable, broken: tmp_path / "python"}
    pythons[broken].write_text(f"#!/bin/sh\nPYTHONPATH='{tmp_path}' exec '{sys.executable}' \"$@\"\n")
    pythons[broken].chmod(0o755)
    new, old = (WorkerPool(WorkerOptions({"jax": str(pythons[age])})) for age in ("new", "old"))
    with new, old:
        new.other = old
        report = probe_builds(new, parse_target("jax:cpu:eager")).report
    build, _, words = report.reason.partition(": ")
    assert (report.status, build) == ("failed", f"on the {broken} build ({pythons[broken]})")
    assert set(words.split()) == {"unloadable", "[...]"}
