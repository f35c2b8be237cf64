"""Each shipped known issue matches the way that its own case fails."""

import pytest

from harness.check import check_case
from harness.experiments.signature import signature_of
from harness.targets import all_targets, target_names
from reports.known import SHIPPED, case_of, load_known
from tests.harness.shorthand import ROOT

ISSUES = load_known(SHIPPED, target_names())


def test_every_published_reproducer_has_an_entry():
    assert {path.stem for path in (ROOT / "docs" / "bugs").glob("*.py")} <= {issue.id for issue in ISSUES}


@pytest.mark.parametrize("issue", ISSUES, ids=lambda issue: issue.id)
def test_an_entry_reproduces(pool, issue):
    case, framework = case_of(issue, SHIPPED), issue.id.partition("-")[0]
    own = [target for target in all_targets() if target[:2] == (framework, "cpu")]
    target = next((each for each in own if issue.covers(str(each), pool.facts(each)["version"])), None)
    if target is None:
        pytest.skip("the installed release is outside the entry's versions")
    found = check_case(pool, case, target).mismatches
    if not found and target.compiled:
        pytest.skip("it does not show here; generated code depends on the CPU's vector width and cores")
    assert any(match.holds(each.kind, signature_of(case, target, each)) for each in found for match in issue.match)
