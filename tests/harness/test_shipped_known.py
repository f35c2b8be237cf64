"""Each shipped known issue matches the way that its own case fails, and the pages made from the list are current."""

import pytest

from harness.backends import backends
from harness.check.case import check_case
from harness.survey.bugs_page import bugs_page, first_target
from harness.survey.measure import list_text, surveyed
from harness.triage.describe import describe
from reports.known import SHIPPED
from tests.harness.shorthand import ROOT
from tests.harness.triaging import KNOWN

ISSUES = [known.issue for known in KNOWN]


def test_every_published_reproducer_has_an_entry():
    assert {path.stem for path in (ROOT / "docs" / "bugs").glob("*.py")} <= {issue.id for issue in ISSUES}


def test_the_list_and_its_page_are_as_the_survey_writes_them():
    assert SHIPPED.read_text() == list_text(ISSUES)
    assert (ROOT / "docs" / "bugs.md").read_text() == bugs_page(ISSUES, ROOT / "docs" / "bugs")


def test_the_survey_measures_an_entrys_cures_and_extends_its_releases(pool):
    (known,) = [known for known in KNOWN if known.issue.id == "tf-graph-squared-difference-dtype"]
    stale = known.issue.model_copy(update={"cures": ["remapping"], "versions": ">=2.1,<2.2"})
    issue, _ = surveyed(pool, known._replace(issue=stale))
    assert issue.cures == ["arithmetic_optimization"]
    assert issue.was_seen_in(pool.facts(first_target(issue))["version"])


@pytest.mark.parametrize("known", KNOWN, ids=lambda known: known.issue.id)
def test_an_entry_reproduces(pool, known):
    issue, case, _ = known
    target = first_target(issue)
    if not issue.was_seen_in(pool.facts(target)["version"]):
        pytest.skip("the installed release is outside the entry's versions")
    found = check_case(pool, case, target).mismatches
    if not found and issue.depends_on_cpu:
        pytest.skip("it does not show on this CPU")
    assert any(match.resembles(describe(case, target, each)) for each in found[:1] for match in issue.match)
    assert set(issue.cures) <= backends()[target.framework].switches(target, case.settings).keys()
