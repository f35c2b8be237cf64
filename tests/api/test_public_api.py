import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings

from harness.api import Checker, InputError, UnavailableError, cases, load_case, save_case
from tests.api.planted_faults import python_that_cannot_start, python_with_broken_flip, write_case

ROOT = Path(__file__).parents[2]
TORCH, JAX = "torch:cpu:eager", "jax:cpu:jit"

pytestmark = pytest.mark.skipif(not (find_spec("torch") and find_spec("jax")), reason="needs PyTorch and JAX")


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    broken = python_with_broken_flip(tmp_path_factory.mktemp("api") / "broken", sys.executable)
    with Checker(pythons={"jax": broken}) as checker:
        yield checker


def test_available_targets_follow_the_globs(checker):
    assert checker.available("jax:cpu:*", TORCH) == [TORCH, "jax:cpu:eager", JAX, "jax:cpu:sharded"]


def test_an_example_agrees(checker):
    results = checker.assert_agrees(load_case(str(ROOT / "harness/examples/gather_rows.json")), TORCH, JAX)
    assert [(result.target, result.outcome) for result in results] == [(TORCH, "agrees"), (JAX, "agrees")]


def test_a_mismatch_names_its_target_its_values_and_the_program(checker, tmp_path):
    case = load_case(write_case(tmp_path / "flip.json", {"op": "flip"}))
    result = checker.check(case, JAX)
    assert (result.outcome, result.kind) == ("mismatch", "value")
    with pytest.raises(AssertionError, match=r"(?s)^jax:cpu:jit: value: y\[0\] is 1, not 3.*flip"):
        checker.assert_agrees(case, TORCH, JAX)


def test_a_documented_limit_is_unsupported_with_its_reason(checker):
    case = load_case(ROOT / "benchmarks/real_bugs/current/torch_alias_on_second_call.json")
    (result,) = checker.assert_agrees(case, JAX)
    checker.assert_agrees(load_case(ROOT / "harness/examples/gather_rows.json"), JAX)  # or closing it would raise
    assert result.outcome == "unsupported"
    assert "immutable" in result.message


def test_a_target_that_cannot_run_never_passes(tmp_path):
    case = load_case(write_case(tmp_path / "flip.json", {"op": "flip"}))
    python = python_that_cannot_start(tmp_path / "python")
    with Checker(pythons={"jax": python}) as checker:
        assert checker.available(JAX) == []
        with pytest.raises(UnavailableError, match="no such library"):
            checker.assert_agrees(case, JAX)
        with pytest.raises(InputError, match="jax:jit: unknown target"):
            checker.check(case, "jax:jit")


@settings(max_examples=10, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(case=cases(families=["gather"]))
def test_a_drawn_case_gives_the_same_result_once_saved(checker, tmp_path, case):
    save_case(case, tmp_path / "drawn.json")
    assert checker.check(load_case(tmp_path / "drawn.json"), TORCH).outcome == checker.check(case, TORCH).outcome


def test_assertions_that_checked_nothing_do_not_pass():
    unsupported = load_case(Path(__file__).parents[2] / "benchmarks/real_bugs/current/torch_alias_on_second_call.json")
    with pytest.raises(UnavailableError, match=r"checked no case on jax:cpu:eager.*immutable"), Checker() as unused:
        unused.assert_agrees(unsupported, "jax:cpu:eager")
