"""Each real bug's matcher takes that bug's own case, and no other's."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import pytest

from benchmarks.bug_matchers import REAL_BUGS, current_bugs
from benchmarks.causes import Met, by_cause, report
from benchmarks.rediscovery import rediscovery
from harness.backends import backends
from harness.backends.emit import emit
from harness.backends.targets import parse_target
from harness.check.case import check_case
from harness.triage.signature import signature_of, source_signature
from harness.worker.pool import WorkerPool
from oracles.case_file import load_case
from reports.finding import Evidence, Finding, Signature
from tests.harness.triaging import SHIPPED_CASES, met

BUGS = current_bugs()
RAISING = [name for name, bug in BUGS.items() if bug.kind == "exception"]


@pytest.fixture(scope="module")
def pool() -> Iterator[WorkerPool]:
    with WorkerPool() as workers:
        yield workers


def own_finding(name: str, signature: Signature | None = None) -> Finding:
    bug, case = BUGS[name], load_case(REAL_BUGS / "current" / f"{name}.json")
    target = parse_target(bug.target)
    return Finding(
        id=name,
        title=name,
        targets=[bug.target],
        kind=bug.kind,
        operations=len(case.program.operations()),
        by_target={bug.target: Evidence()},
        signature=signature or source_signature(emit(case, backends()[target.framework], target)),
        reduced=True,
    )


def matched_by(finding: Finding) -> list[str]:
    return [name for name, found in rediscovery([finding], BUGS).by_bug.items() if found]


@pytest.mark.parametrize("name", [name for name in BUGS if name not in RAISING])
def test_a_wrong_result_matches_its_own_bug_only(name):
    assert matched_by(own_finding(name)) == [name]


@pytest.mark.parametrize("name", RAISING)
def test_an_exception_matches_its_own_bug_only(name, pool):
    """Only the framework can give the error's text."""
    target, case = parse_target(BUGS[name].target), load_case(REAL_BUGS / "current" / f"{name}.json")
    if not find_spec(backends()[target.framework].module):
        pytest.skip(f"{target.framework} is not installed")
    found = check_case(pool, case, target).mismatches
    if not found:
        pytest.skip("this release or CPU does not have the bug")
    assert matched_by(own_finding(name, signature_of(case, target, found[0]))) == [name]


@pytest.mark.parametrize("name", RAISING)
def test_another_error_from_the_same_program_is_another_bug(name):
    finding = own_finding(name)
    finding.signature.error = "RuntimeError: something else went wrong"
    assert matched_by(finding) == []


@pytest.mark.parametrize(
    "change",
    [{"reduced": False}, {"origin": "case"}, {"targets": ["torch:cpu:eager", "torch:cpu:inductor"]}],
    ids=["unreduced", "replayed", "wrong without the compiler too"],
)
def test_a_weaker_finding_does_not_count(change):
    assert matched_by(own_finding("torch_addmm_beta0_nan").model_copy(update=change)) == []


def test_the_earliest_finding_comes_first_and_the_rest_are_beyond():
    own = own_finding("torch_int_bmm_dtype")
    late, early = (own.model_copy(update={"id": f"at-{time}", "found_after": time}) for time in (90, 30))
    other = own.model_copy(update={"id": "other", "kind": "shape"})
    result = rediscovery([late, other, early], BUGS)
    assert result.by_bug["torch_int_bmm_dtype"] == [early, late]
    assert result.beyond == [other]


def test_two_forms_of_one_bug_are_one_cause_whichever_run_met_them(pool, capsys):
    first, second = Path("first"), Path("second")

    def met_in(folder, case):
        return Met(folder, folder.name, met(pool, case, "jax:cpu:eager")[0])

    everything = [
        met_in(first, load_case(REAL_BUGS / "current" / "jax_int8_index_long_axis.json")),
        met_in(second, SHIPPED_CASES["jax-narrow-index-long-axis"]),
        met_in(second, SHIPPED_CASES["jax-put-rank-0"]),
    ]
    causes = by_cause(pool, everything)
    assert {name: len(members) for name, members in causes.items()} == {
        "jax-narrow-index-long-axis": 2,
        "jax-put-rank-0": 1,
    }
    report(second, everything, causes)
    assert "second: 2 causes" in capsys.readouterr().out
