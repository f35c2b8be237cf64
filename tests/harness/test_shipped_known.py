"""Each shipped case fails as it was measured, and the page that is made from the list is current."""

import pytest

from harness.backends.targets import parse_target
from harness.check.case import check_case
from harness.survey.bugs_page import bugs_page
from harness.survey.measure import measured_text, surveyed
from harness.triage.describe import describe
from harness.triage.sameness import resembles
from harness.triage.shipped import FOLDER, MEASURED, load_entries, load_measured
from harness.triage.trails import switch_names
from tests.harness.shorthand import ROOT
from tests.harness.triaging import KNOWN

ENTRIES, SURVEYED = load_entries(), load_measured()


def test_each_case_belongs_to_one_entry_and_has_been_measured():
    names = sorted(name for entry in ENTRIES for name in entry.cases)
    assert names == sorted(path.stem for path in (FOLDER / "cases").iterdir()) == sorted(SURVEYED)
    assert {path.stem for path in (ROOT / "docs" / "bugs").glob("*.py")} <= set(names)


def test_the_page_is_as_the_survey_writes_it():
    assert MEASURED.read_text() == measured_text(SURVEYED)
    assert (ROOT / "docs" / "bugs.md").read_text() == bugs_page(ENTRIES, SURVEYED, ROOT / "docs" / "bugs")


def test_a_bug_of_xla_has_one_row_and_an_id_in_each_framework():
    ids = {known.measured.target: known.issue.id for known in KNOWN if "loop-step-past-stop" in known.issue.case}
    assert ids == {"jax:cpu:jit": "jax-loop-step-past-stop", "tf:cpu:xla": "tf-xla-loop-step-past-stop"}


def test_the_survey_measures_a_new_case_and_extends_the_releases_of_an_old_one(pool):
    (entry,) = [entry for entry in ENTRIES if entry.id == "tf-graph-squared-difference-dtype"]
    new, _ = surveyed(pool, entry, entry.id, None)
    assert (new.target, new.kind, new.cures) == ("tf:cpu:graph", "exception", ["arithmetic_optimization"])
    again, _ = surveyed(pool, entry, entry.id, new.model_copy(update={"cures": [], "versions": ">=2.1,<2.2"}))
    assert again == new.model_copy(update={"versions": f">=2.1,{new.versions.partition(',')[2]}"})
    other = new.model_copy(update={"kind": "value"})
    assert surveyed(pool, entry, entry.id, other) == (other, f"fails differently: {new.signature.error}")


@pytest.mark.parametrize("known", KNOWN, ids=lambda known: known.issue.case)
def test_a_case_fails_as_it_was_measured(pool, known):
    issue, case, measured = known
    target = parse_target(measured.target)
    assert set(issue.cures) <= set(switch_names(measured.target))
    if not issue.was_seen_in(pool.facts(target)["version"]):
        pytest.skip("the installed release is outside the entry's versions")
    found = check_case(pool, case, target).mismatches
    if not found and issue.depends_on_cpu:
        pytest.skip("it does not show on this CPU")
    seen = describe(case, target, found[0])
    assert seen.signature.steps == measured.signature.steps
    assert any(resembles(seen, match) for match in issue.match)
