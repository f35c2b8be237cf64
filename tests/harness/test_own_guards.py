"""`--replace` sees a kernel's addressing: stray reads and writes, offsets that wrap, and hidden writes."""

import pytest

from harness.check.case import check_case
from harness.experiments.verify import run_reproducer
from harness.script.writer import Circumstances, script
from harness.triage.describe import describe
from harness.worker.own_code import parse_own
from harness.worker.pool import WorkerOptions, WorkerPool
from tests.harness.shorthand import ROOT, TORCH, case_of, faulty_torch, step
from tests.harness.test_own_functions import IN_PLACE, PLAIN

ROWS = case_of(
    {"x": "float32[3,2]", "i": "int64[1]", "v": "float32[1,2]"},
    [step("put", "y", "x", "i", "v", axis=0, combine="add", spelling={"torch": "index_add"})],
    ["y"],
    {"x": [[1, 2], [3, 4], [5, 6]], "i": [0], "v": [[7, 8]]},
)


@pytest.fixture(scope="module")
def pool():
    with pytest.MonkeyPatch.context() as patch, WorkerPool() as own:
        patch.chdir(ROOT)
        yield own


def checked(pool, name, case):
    function = "torch.Tensor.index_add_" if case is IN_PLACE else "torch.index_add"
    pool.options = WorkerOptions(own=parse_own([f"{function}=tests.harness.stray_kernels:{name}"], []))
    return check_case(pool, case, TORCH)


@pytest.mark.parametrize(
    ("name", "case", "words", "as_a_script"),
    [
        ("writes_past_its_output", PLAIN, "writes past the end of a tensor that it allocates", True),
        ("writes_before_its_source", PLAIN, "writes before the start of an argument", False),
        ("reads_past_its_source", PLAIN, "reads or writes past the end of a tensor", True),
        ("reads_before_its_source", PLAIN, "reads or writes before the start of a tensor", False),
        ("has_narrow_offsets", ROWS, "when the rows of an argument reach past element 2^31", False),
        ("writes_unseen", IN_PLACE, "writes in place without telling autograd", False),
    ],
)
def test_a_title_says_what_it_does(pool, name, case, words, as_a_script):
    (found,) = checked(pool, name, case).mismatches
    assert words in describe(case, TORCH, found).title
    if as_a_script:
        text = script(case, TORCH, found, Circumstances(own=pool.options.own), bare=True)
        assert run_reproducer(pool, text, TORCH, found)


@pytest.mark.parametrize(("name", "case"), [("has_wide_offsets", ROWS), ("writes_and_tells", IN_PLACE)])
def test_the_mended_twin_passes(pool, name, case):
    verdict = checked(pool, name, case)
    assert (verdict.mismatches, verdict.limit, verdict.refused) == ([], None, [])


def test_a_refusal_is_counted(pool):
    verdict = checked(pool, "refuses_far_rows", ROWS)
    assert (verdict.mismatches, verdict.limit) == ([], None)
    assert ["2^31, AssertionError: offsets have" in reason for reason in verdict.refused] == [True]


def test_what_the_frameworks_own_function_does_too_is_no_finding(monkeypatch, tmp_path):
    unseen = "add = torch.Tensor.index_add_; torch.Tensor.index_add_ = lambda x, *rest: add(x.data, *rest)"
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv(*faulty_torch(tmp_path, unseen).popitem())
    with WorkerPool() as faulty:
        assert checked(faulty, "writes_unseen", IN_PLACE).mismatches == []
