"""Inductor's kernels built as one file, or not at all."""

import pytest

from harness.backends.backend import Switch
from harness.backends.targets import mode_of, parse_target
from harness.backends.torch.modes.aot import until_cleanup
from harness.check.case import check_case
from harness.experiments.reduce import Reduction, reduce_case
from harness.explore.packs import run_pack
from harness.triage.sameness import symptom_of
from tests.harness.shorthand import case_of, member, step
from tests.harness.triaging import SHIPPED_CASES

INDUCTOR = parse_target("torch:cpu:inductor")
# The product is left to ATen, so there is a kernel on either side of it.
TWO_KERNELS = case_of(
    {"x": "float32[3,3]"},
    [step("unary", "n", "x", fn="neg"), step("matmul", "m", "n", "n"), step("unary", "y", "m", fn="abs")],
    ["y"],
    {"x": [[1, 2, 3], [4, -5, 6], [7, 8, -9]]},
)


def watching(before_a_build=""):
    """Notes how many kernels each file has that inductor is asked to load."""
    source = f"""\
from unittest import mock

from torch._inductor.codecache import CppCodeCache

usual = CppCodeCache.load_async.__func__


def load(cls, text, *rest, **named):
    {before_a_build}
    notes.add((len(notes), text.count("void  kernel(")))
    return usual(cls, text, *rest, **named)


undo.enter_context(mock.patch.object(CppCodeCache, "load_async", classmethod(load)))
"""
    return Switch("", until_cleanup(source))


def kernels_by_file(verdict):
    assert (verdict.mismatches, verdict.limit) == ([], None)
    return [count for _, count in sorted(verdict.results[-1].notes)]


def test_a_quick_build_has_one_file_and_the_next_case_is_built_as_users_do(pool):
    assert kernels_by_file(check_case(pool, TWO_KERNELS, INDUCTOR, watching(), quickly=True)) == [2]
    assert kernels_by_file(check_case(pool, TWO_KERNELS, INDUCTOR, watching())) == [1, 1]


def test_kernels_that_do_not_build_together_are_built_as_users_do(pool):
    refusing = watching('assert "joined_1" not in text')
    assert kernels_by_file(check_case(pool, TWO_KERNELS, INDUCTOR, refusing, quickly=True)) == [1, 1]


def test_a_pack_is_built_quickly(pool):
    refusing = watching('assert "Python.h" not in text')
    outcomes = list(run_pack(pool, INDUCTOR, [member(TWO_KERNELS, INDUCTOR) for _ in range(2)], [refusing]))
    assert [(each.verdict.mismatches, bool(each.pack)) for each in outcomes] == [([], True)] * 2


def test_a_kernel_raises_alike_in_both_builds(pool):
    types, data = {"x": "float32[3]", "i": "int64[2]"}, {"x": [1, 2, 3], "i": [0, 2]}
    case = case_of(types, [step("take", "y", "x", "i", axis=0)], ["y"], data)
    past_the_end = Switch("", "run = lambda x, i, run=run: run(x, i + 5)")
    usual, quick = (check_case(pool, case, INDUCTOR, past_the_end, quickly=q).mismatches[0] for q in (False, True))
    assert "out of bounds" in usual.failure.summary
    assert (symptom_of(quick), quick.failure.innermost) == (symptom_of(usual), usual.failure.innermost)


def test_a_gpu_has_no_quick_build():
    assert mode_of(INDUCTOR._replace(device="gpu")).quick_build() is None


def test_an_error_of_the_compiler_is_reduced_without_building_kernels(pool, monkeypatch):
    case = SHIPPED_CASES["torch-inductor-write-between-tensor-bounds"]
    if not (met := check_case(pool, case, INDUCTOR).mismatches):
        pytest.skip("this release has mended it")
    errors, run = [], pool.run

    def noting(source, target):
        results = run(source, target)
        errors.append(results[-1].failure.summary if results[-1].failure else "")
        return results

    monkeypatch.setattr(pool, "run", noting)
    small = reduce_case(pool, Reduction(case, INDUCTOR, met[0], False), 600)
    assert (small.complete, symptom_of(small.mismatch)) == (True, symptom_of(met[0]))
    assert "RuntimeError: no kernel was built" in errors
