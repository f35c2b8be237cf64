"""Inductor's kernels built as one file, or not at all."""

from dataclasses import replace

import pytest

from harness.backends.backend import Switch
from harness.backends.emit import switched
from harness.backends.targets import mode_of, parse_target
from harness.backends.torch.modes import inductor
from harness.backends.torch.modes.aot import until_cleanup
from harness.backends.torch.modes.inductor_build import SHARED_KERNELS
from harness.check.case import check_case
from harness.experiments.reduce import Reduction, reduce_case
from harness.explore.packs import run_pack
from harness.triage.sameness import symptom_of
from oracles.case import Settings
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
ONE_KERNEL = case_of({"x": "float32[2]"}, [step("unary", "y", "x", fn="neg")], ["y"], {"x": [1, 2]})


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


def watched(monkeypatch, before_a_build=""):
    """A mode's shared build is applied again each time that a case goes on, and this with it."""
    shared = Switch("shared", f"{SHARED_KERNELS.source}\n{watching(before_a_build).source}")
    monkeypatch.setattr(inductor, "SHARED_KERNELS", shared)


def verdicts_in_a_pack(pool, *members):
    verdicts = {each.program: each.verdict for each in run_pack(pool, INDUCTOR, members)}
    return [verdicts[each] for each in members]


def followed_by(case, source):
    program = member(case, INDUCTOR)
    return replace(program, source=switched(program.source, Switch("", source)))


def test_programs_of_any_settings_share_one_file(pool, monkeypatch):
    watched(monkeypatch)
    # With the other's number of threads left in place, Dynamo would compile it again when it goes on.
    other = ONE_KERNEL.with_settings(Settings(threads=2))
    verdicts = verdicts_in_a_pack(pool, member(TWO_KERNELS, INDUCTOR), member(other, INDUCTOR))
    assert list(map(kernels_by_file, verdicts)) == [[3], []]


def test_a_kernel_that_spoils_the_shared_file_leaves_each_program_a_file_of_its_own(pool, monkeypatch):
    watched(monkeypatch, 'assert "joined_2" not in text')
    verdicts = verdicts_in_a_pack(pool, member(TWO_KERNELS, INDUCTOR), member(ONE_KERNEL, INDUCTOR))
    assert list(map(kernels_by_file, verdicts)) == [[2], [1]]


def test_programs_that_share_a_build_keep_their_own_sizes_static(pool):
    static = "def run(x, run=run):\n    y = run(x)\n    assert not any(symbolic())\n    return y\n"
    symbolic = (
        "from torch._dynamo.pgo import auto_dynamic, get_code_state\n"
        "symbolic = lambda: (auto_dynamic in entry.size for code in get_code_state().values() "
        "for entry in code.automatic_dynamic.values())\n"
    )
    cases = (
        case_of({"x": f"float32[{n}]"}, [step("unary", "y", "x", fn="neg")], ["y"], {"x": [1] * n}) for n in (2, 3)
    )
    verdicts = verdicts_in_a_pack(pool, *(followed_by(case, symbolic + static) for case in cases))
    assert [(each.mismatches, each.limit) for each in verdicts] == [([], None)] * 2


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("run = lambda x, run=run: [run(x)[0] + 1]", "value"),
        ("run = lambda x: 1 / 0", "exception"),
        ("run = lambda x, run=run: run(x) and 1 / 0", "exception"),
        ("run = lambda x: __import__('os').abort()", "crash"),
        ("def run(x):\n    raise BlockingIOError", "exception"),
    ],
)
def test_a_program_that_fails_in_a_shared_build_costs_the_others_no_verdict(pool, fault, kind):
    members = member(TWO_KERNELS, INDUCTOR), followed_by(TWO_KERNELS, fault), member(TWO_KERNELS, INDUCTOR)
    verdicts = verdicts_in_a_pack(pool, *members)
    assert [[found.kind for found in each.mismatches] for each in verdicts] == [[], [kind], []]
    assert all(each.results and not each.limit for each in verdicts)


def test_a_kernel_raises_alike_in_both_builds(pool):
    types, data = {"x": "float32[3]", "i": "int64[2]"}, {"x": [1, 2, 3], "i": [0, 2]}
    case = case_of(types, [step("take", "y", "x", "i", axis=0)], ["y"], data)
    past_the_end = Switch("", "run = lambda x, i, run=run: run(x, i + 5)")
    usual, quick = (check_case(pool, case, INDUCTOR, past_the_end, quickly=q).mismatches[0] for q in (False, True))
    assert "out of bounds" in usual.failure.summary
    assert (symptom_of(quick), quick.failure.innermost) == (symptom_of(usual), usual.failure.innermost)


def test_a_gpu_has_no_quick_build():
    mode = mode_of(INDUCTOR._replace(device="gpu"))
    assert (mode.quick_build(), mode.shared_build(Settings())) == (None, None)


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
