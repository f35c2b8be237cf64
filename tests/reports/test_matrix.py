import re

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from harness.backends.targets import target_names
from reports.finding import Cell
from reports.finding_page import finding_page
from reports.matrix import OUTCOME_WORDS
from tests.reports.sample_runs import (
    EAGER,
    JIT,
    REPRODUCER,
    comparison,
    finding,
    judged,
    replayed,
    run_with,
    texts_of,
)

TARGETS = st.sampled_from(target_names())
MATRICES = st.dictionaries(TARGETS, st.builds(Cell, outcome=st.sampled_from(list(OUTCOME_WORDS))))


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(MATRICES, TARGETS)
def test_the_table_has_the_cross_check_and_the_failure(matrix, own):
    found = finding(target=own, matrix=matrix)
    section = finding_page(found, REPRODUCER, run_with(found)).partition("## This case")[2].partition("## Env")[0]
    table = dict(re.findall(r"^\| `(\S+)` \|[^|]*\| \**(right|wrong)", section, re.MULTILINE))
    others = {name: OUTCOME_WORDS[cell.outcome] for name, cell in matrix.items()}
    assert table == {name: word for name, word in others.items() if word in ("right", "wrong")} | {own: "wrong"}


def test_the_page_and_the_bug_report_have_a_target_that_the_cross_check_did_not_reach(tmp_path):
    texts = texts_of(tmp_path, run_with(finding(matrix={EAGER: Cell(outcome="agrees")})))
    assert all(re.search(rf"{EAGER} ?(0\S+ )?right {JIT} ?(0\S+ )?wrong", texts[name]) for name in ("page", "finding"))


def test_the_table_has_the_simpler_mode_that_the_title_names(tmp_path):
    texts = texts_of(tmp_path, run_with(finding(matrix={}, first_mode="eager")))
    assert all(re.search(rf"{EAGER} ?(0\S+ )?wrong", texts[name]) for name in ("page", "finding"))


def test_a_release_on_which_the_case_passes_is_not_called_wrong(tmp_path):
    fixed_by_the_build = comparison(finding(reproduced=0, tried=1, change="fixed"))
    assert f"{JIT} 0.6.2 wrong" in texts_of(tmp_path / "build", fixed_by_the_build)["finding"]
    text = texts_of(tmp_path / "night", judged(replayed(0, 1)))["finding"]
    assert "when it was found" in text
    assert f"{JIT} wrong" in text
