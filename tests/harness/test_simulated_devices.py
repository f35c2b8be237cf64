"""Triton's interpreter, sharded JAX and DTensor."""

import math
import sys
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from benchmarks.faults import all_faults, planting_variables
from harness.backends import backends
from harness.backends.emit import emit
from harness.backends.targets import mode_of, parse_target, simpler_modes
from harness.check.case import check_case
from harness.check.probe import check_unprobed, locate
from harness.experiments.verify import run_reproducer
from harness.script.writer import script
from harness.worker.judge import run_calls
from harness.worker.pool import UnavailableError, WorkerOptions, WorkerPool
from oracles.case import MESHES
from oracles.validate import validate
from strategies.choices import Choices
from strategies.sharding import sharded
from tests.harness.shorthand import case_of, run_script, step
from tests.harness.triaging import pool_with
from tests.oracles import corpus

TRITON, JAX, DTENSOR = map(parse_target, ("torch:cpu:triton", "jax:cpu:sharded", "torch:cpu:sharded"))
ROWS = {"x": [[1, 2], [3, 4], [5, 6], [7, 8]], "i": [1, 1, 0, 1]}
TYPES = {"x": "float32[4,2]", "i": "int64[4]"}
SEGMENTS = case_of(TYPES, [step("segment", "y", "x", "i", count=2)], ["y"], ROWS)
SPLIT = step("shard", "s", "x", axes=[0])
# DTensor slices a copy, so the write is lost.
LOST_WRITE = case_of(
    {"x": "float32[4,2]", "row": "float32[1,2]"},
    [SPLIT, step("assign", None, "s", "row", key=["1:2"])],
    ["s"],
    {"x": ROWS["x"], "row": [[9, 9]]},
)


def with_source(case, target, old, new):
    source = emit(case, backends()[target.framework], target)
    assert old in source.program
    return replace(source, program=source.program.replace(old, new))


def test_a_fault_in_the_triton_generator_shows_there_and_not_in_cpp():
    with pool_with(planting_variables(all_faults()["torch-triton-atomic-add-is-a-store"])) as pool:
        verdicts = [check_case(pool, SEGMENTS, TRITON._replace(mode=mode)) for mode in ("triton", "inductor")]
    assert [[found.kind for found in verdict.mismatches] for verdict in verdicts] == [["value"], []]


def test_the_interpreter_keeps_float64_scalars_and_has_an_exponential(pool):
    steps = [step("binary", "a", "x", "s", fn="mul"), step("softmax", "y", "a")]
    case = case_of({"x": "float64[2,3]", "s": "float64[]"}, steps, ["y"], {"x": [1, 2, 3, 4, 5, 6], "s": 0.1})
    verdict = check_case(pool, case, TRITON)
    assert (verdict.limit, verdict.mismatches) == (None, [])
    assert verdict.results[0].outputs["y"].array[0, 0] == pytest.approx(1 / (1 + math.exp(0.1) + math.exp(0.2)), 1e-13)


def test_cpp_in_place_of_triton_fails_the_target(pool):
    with pytest.raises(UnavailableError, match="not Triton"):
        run_calls(pool, with_source(SEGMENTS, TRITON, '"triton"', '"cpp"'), TRITON)


def test_without_triton_only_that_target_is_unavailable(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['triton'] = None")
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\nPYTHONPATH='{tmp_path}' exec '{sys.executable}' \"$@\"\n")
    python.chmod(0o755)
    with WorkerPool(WorkerOptions({"torch": str(python)})) as without:
        triton, inductor = (locate(without, TRITON._replace(mode=mode)) for mode in ("triton", "inductor"))
    assert (triton.installed, triton.report.status, inductor.report.status) == (True, "unavailable", "ran")
    assert "tensorparity[triton]" in triton.report.reason


def test_a_mode_is_reduced_only_in_those_that_it_builds_on():
    modes = [[simpler.mode for simpler in simpler_modes(target)] for target in (TRITON, JAX, DTENSOR)]
    assert modes == [["eager", "aot"], ["eager", "jit"], ["eager"]]


def test_sharding_adds_shard_steps_and_takes_no_step_away():
    splitting = 0
    for number, draft in enumerate(drafts := corpus.drafts()[::5]):
        mesh = MESHES[number % len(MESHES)]
        spread = sharded(draft, Choices(Random(number).randrange), mesh)
        before, after = (Counter(each.op for each in one.program.operations()) for one in (draft, spread))
        assert (before - after).keys() == set()
        assert (after - before).keys() <= {"shard"}
        assert len(validate(spread.program).types) >= len(draft.blank.typing.types)
        assert spread.features.settings.mesh == mesh
        splitting += any(each.op == "shard" and set(each.axes) != {None} for each in spread.program.operations())
    assert splitting > 0.7 * len(drafts)


def test_jax_takes_and_returns_sharded_arrays(pool):
    case = case_of({"x": "float32[4,2]"}, [SPLIT, step("unary", "y", "s", fn="neg")], ["y"], {"x": ROWS["x"]})
    compiled = "jax.jit(program).lower(np.zeros((4, 2), 'float32')).compile()"
    sides = f"{compiled}.input_shardings[0][0], {compiled}.output_shardings[0]"
    proof = f"assert [each.shard_shape((4, 2)) for each in ({sides})] == [(2, 2)] * 2\nrun ="
    assert run_calls(pool, with_source(case, JAX, "run =", proof), JAX)[0].failure is None


LANES = {"params": ["a"], "steps": [step("flip", "r", "a")], "result": "r"}
BY_HAND = {
    ("vmap", "shard_map"): step("vmap", "y", "x", in_axes=[0], body=LANES),
    ("matmul", "psum"): step("matmul", "y", "x", "x", transpose_a=True),
    ("matmul", "psum_scatter"): step("matmul", "y", "x", "x", transpose_a=True),
    ("reduce", "collective"): step("reduce", "y", "x", fn="mean"),
    ("take", "all_gather"): step("take", "y", "x", "i"),
    ("segment", "psum"): step("segment", "y", "x", "i", count=2),
}


def test_every_spelling_with_shard_map_is_right(pool):
    assert set(BY_HAND) == {(op, name) for op, names in mode_of(JAX).spellings.names.items() for name in names}
    for (_, name), written in BY_HAND.items():
        case = case_of(TYPES, [written | {"spelling": {"jax": name}}], ["y"], ROWS, mesh=[2, 2])
        source = emit(case, backends()["jax"], JAX)
        assert ([*source.spelling_of.values()][-1], "shard_map" in source.program) == (name, True)
        assert "shard_map" not in emit(case, backends()["jax"], JAX._replace(mode="jit")).program
        verdict = check_case(pool, case, JAX)
        assert (verdict.limit, verdict.mismatches) == (None, [])


@pytest.mark.parametrize(("mesh", "part"), [([3], (2, 2)), ([2, 2], (2, 1))])
def test_dtensor_multiplies_and_differentiates_uneven_parts(pool, mesh, part):
    product = {"params": ["a", "b"], "steps": [step("matmul", "r", "b", "a")], "result": "r"}
    steps = [step("shard", "s", "x", axes=[0, 1]), step("backward", "g", "w", "s", body=product)]
    case = case_of({"x": "float32[4,2]", "w": "float32[2,2]"}, steps, ["g"], {"x": ROWS["x"], "w": [1] * 4}, mesh=mesh)
    # A result would be as right if every rank had the whole of `s`.
    first_part = f"    assert dist.get_rank() or s.to_local().shape == {part}, s.to_local().shape\n    return [g]"
    (result,) = run_calls(pool, with_source(case, DTENSOR, "    return [g]", first_part), DTENSOR)
    assert result.outputs["g"].array.tolist() == [[16, 16], [20, 20]]


def test_a_dtensor_finding_is_confirmed_on_real_processes(pool, tmp_path):
    (mismatch,) = check_case(pool, LOST_WRITE, DTENSOR).mismatches
    text = script(LOST_WRITE, DTENSOR, mismatch, bare=True)
    assert '"gloo"' in text
    assert run_reproducer(pool, text, DTENSOR, mismatch)
    # With nothing split the write is kept, so the script fails for the bug and not for how it starts its ranks.
    assert run_script(text.replace("Shard(0)", "Replicate()"), tmp_path).returncode == 0


def test_an_error_of_another_rank_is_reported_and_the_next_case_runs(pool):
    failing = with_source(
        LOST_WRITE, DTENSOR, "    return [s]", "    assert not dist.get_rank(), 'second'\n    return [s]"
    )
    assert run_calls(pool, failing, DTENSOR)[0].failure.summary == "AssertionError: second in program"
    assert check_case(pool, LOST_WRITE, DTENSOR).results[0].failure is None


def test_a_stored_case_with_no_shard_is_not_for_a_sharded_target(pool):
    assert check_unprobed(pool, SEGMENTS, JAX).limit.name == "not-sharded"
    assert check_unprobed(pool, LOST_WRITE, JAX).results[0].outputs["s"].array[1].tolist() == [9, 9]


def test_a_write_on_the_ranks_reaches_the_callers_input(pool):
    case = case_of(TYPES, [SPLIT, step("assign", None, "x", "s", key=[":"], combine="add")], ["s"], ROWS)
    assert check_case(pool, case, DTENSOR).results[0].after["x"].array[-1].tolist() == [14, 16]
