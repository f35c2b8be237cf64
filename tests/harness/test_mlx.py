"""What is particular to MLX. The tests of every target and of the shipped known issues cover the rest."""

import pytest

from harness.backends.emit import emit
from harness.backends.targets import mode_of, parse_target
from harness.bisect.environments import package_of
from harness.check.case import check_case
from harness.commands.nightly import _selection
from harness.experiments.reduce import Reduction, reduce_case
from harness.experiments.verify import run_reproducer
from harness.given.builds import parse_builds
from harness.script.writer import script
from harness.worker.pool import WorkerPool
from tests.harness.shorthand import case_of, faulty, read_run, run_script, step, tensorparity

EAGER, COMPILED = parse_target("mlx:cpu:eager"), parse_target("mlx:cpu:compiled")


def program_of(case):
    return emit(case, mode_of(EAGER).backend, EAGER).program


def gradient_through(*steps, result):
    body = {"params": ["a", "j"], "steps": list(steps), "result": result}
    inputs, data = {"x": "float32[3]", "i": "int64[2]"}, {"x": [3, 1, 2], "i": [0, 2]}
    return case_of(inputs, [step("grad", "y", "x", "i", body=body)], ["y"], data)


def test_an_index_is_detached_only_where_it_comes_from_what_is_differentiated(pool):
    given = gradient_through(step("take", "b", "a", "j"), result="b")
    computed = gradient_through(step("argsort", "k", "a", count=2), step("take", "b", "a", "k"), result="b")
    assert ["stop_gradient" in program_of(case) for case in (given, computed)] == [False, True]
    assert check_case(pool, computed, EAGER).results[0].outputs["y"].array.tolist() == [0, 1, 1]


@pytest.mark.parametrize("target", [EAGER, COMPILED], ids=str)
def test_a_write_in_place_is_an_assignment_and_any_other_leaves_its_argument(pool, target):
    steps = [step("put", "y", "x", "i", "v"), step("assign", None, "x", "v", key=[":1"])]
    inputs = {"x": "int32[2]", "i": "int64[1]", "v": "int32[1]"}
    case = case_of(inputs, steps, ["y"], {"x": [1, 2], "i": [1], "v": [9]})
    (seen,) = check_case(pool, case, target).results
    assert "    x[:1] = v\n" in program_of(case)
    assert (seen.outputs["y"].array.tolist(), seen.after["x"].array.tolist()) == ([1, 9], [9, 2])


@pytest.mark.parametrize(
    ("index", "limit"),
    [(step("put", "b", "a", "j", "c"), "scatter-forward"), (step("assign", "b", "a", "c", key=["1:"]), None)],
)
def test_forward_mode_is_refused_for_a_scatter_and_not_for_a_slice(pool, index, limit):
    body = {"params": ["a", "j"], "steps": [step("take", "c", "a", "j"), index], "result": "b"}
    inputs, data = {"x": "float32[3]", "i": "int64[2]"}, {"x": [3, 1, 2], "i": [0, 2]}
    verdict = check_case(pool, case_of(inputs, [step("jvp", "y", "x", "i", "x", body=body)], ["y"], data), EAGER)
    assert (verdict.limit and verdict.limit.name, verdict.mismatches) == (limit, [])


def test_the_switch_of_fusion_leaves_no_kernel_to_build_and_lasts_for_one_case(pool):
    steps = [step("unary", "a", "x", fn="square"), step("unary", "b", "a", fn="neg"), step("unary", "y", "b", fn="abs")]
    case = case_of({"x": "int16[3]"}, steps, ["y"], {"x": [1, 2, 3]})
    built = []
    for switch in (mode_of(COMPILED).switches(case.settings)["fusion"], None):
        assert check_case(pool, case, COMPILED, switch).results[0].outputs["y"].array.tolist() == [1, 4, 9]
        built.append(len(list(pool.scratch.glob("mlx/*Square*Negative*Abs*.so"))))
    assert built == [0, 1]


def test_a_reproducer_computes_a_result_that_it_does_not_read(pool, tmp_path):
    data = {"x": [[1, 2], [3, 4]], "y": [[1, 2]] * 3}
    case = case_of(
        {"x": "float32[2,2]", "y": "float32[3,2]"}, [step("misuse", "z", "x", "y", mistake="lanes")], ["z"], data
    )
    text = script(case, EAGER, bare=True)
    assert "mx.eval(got)" in text
    assert run_script(text, tmp_path).returncode == 0


def test_a_run_without_mlx_is_trusted_unless_it_asks_for_it(tmp_path):
    (tmp_path / "mlx.py").write_text("raise ModuleNotFoundError(\"No module named 'mlx'\")")
    options = ("fuzz", "--programs=1", "--seed=1", "--jobs=1", "--no-shipped-known")
    plain = tensorparity(*options, "--target=[jm]*:cpu:eager", "--out", tmp_path / "run", PYTHONPATH=str(tmp_path))
    assert plain.returncode == 0, plain.stdout + plain.stderr
    assert read_run(tmp_path / "run")["targets"]["mlx:cpu:eager"]["status"] == "unavailable"
    asked = tensorparity(*options, "--target=mlx:*", "--out", tmp_path / "other", PYTHONPATH=str(tmp_path))
    assert (asked.returncode, "tensorparity[mlx]" in asked.stderr) == (2, True)


@pytest.mark.parametrize(
    ("patterns", "new", "started", "has_mlx"),
    [
        ([], [], [], False),
        (["*:cpu:*"], [], ["jax"], False),
        ([], [], ["mlx"], True),
        (["mlx:*"], [], [], True),
        ([], ["mlx"], [], True),
    ],
)
def test_a_night_has_mlx_only_once_it_is_named(patterns, new, started, has_mlx):
    selection = _selection(patterns, parse_builds(new, "--new", or_newest=True), started)
    assert (EAGER in selection.targets) == has_mlx


def test_a_release_is_installed_with_its_library():
    build = parse_builds(["mlx==0.32.0"], "--old")["mlx"]
    assert (build.package or package_of(EAGER), str(build.release)) == ("mlx[cpu]", "0.32.0")


# A wrong sine spoils the process, as a stray write would, and a later square dies of it.
_CORRUPTING = """
import os
import mlx.core as mx

spoiled, square = [], mx.square
mx.sin = lambda x: spoiled.append(x) or x
mx.square = lambda x: os.abort() if spoiled else square(x)
"""


def test_a_case_does_not_die_of_what_a_wrong_one_before_it_has_spoiled(monkeypatch, tmp_path):
    monkeypatch.setenv(*faulty("mlx.core", tmp_path, _CORRUPTING).popitem())
    cases = [
        case_of({"x": "float32[2]"}, [step("unary", "y", "x", fn=fn)], ["y"], {"x": [1, 2]}) for fn in ("sin", "square")
    ]
    with WorkerPool() as pool:
        kinds = [[found.kind for found in check_case(pool, case, EAGER).mismatches] for case in cases]
    assert kinds == [["value"], []]


def test_a_crash_is_not_reduced_to_a_case_that_only_follows_a_corrupting_one(monkeypatch, tmp_path):
    # As in the frameworks whose workers outlive a wrong result, the reducer must then see to it.
    monkeypatch.setattr(mode_of(EAGER).backend, "forks_anew_when_wrong", False)
    monkeypatch.setenv(*faulty("mlx.core", tmp_path, _CORRUPTING).popitem())
    steps = [step("unary", "a", "x", fn="sin"), step("unary", "y", "a", fn="square")]
    case = case_of({"x": "float32[2]"}, steps, ["y"], {"x": [1, 2]})
    with WorkerPool() as pool:
        start = Reduction(case, EAGER, check_case(pool, case, EAGER).mismatches[0], complete=False)
        reduced = reduce_case(pool, start, seconds=60).case
    assert [each.fn for each in reduced.program.steps] == ["sin", "square"]


def test_a_reproducer_is_not_confirmed_by_a_kernel_that_another_program_left(pool):
    def affine(factor, shift):
        numbers = [step("constant", name, dtype="float32", values=[n]) for name, n in (("a", factor), ("b", shift))]
        steps = [*numbers, step("binary", "c", "x", "a", fn="mul"), step("binary", "y", "c", "b", fn="add")]
        return case_of({"x": "float32[2]"}, steps, ["y"], {"x": [1, 2]})

    target, case = parse_target("mlx:cpu:compiled"), affine(71, 3)
    assert not check_case(pool, affine(7, 13), target).mismatches
    if not (mismatches := check_case(pool, case, target).mismatches):
        pytest.skip("this release gives the two kernels different names")
    assert not run_reproducer(pool, script(case, target, mismatches[0], bare=True), target, mismatches[0])
