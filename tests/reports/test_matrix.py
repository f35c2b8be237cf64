import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from harness.backends.targets import target_names
from reports.finding import Cell
from reports.finding_page import finding_page
from reports.matrix import OUTCOME_WORDS, matrix_reading
from tests.reports.sample_runs import (
    EAGER,
    GPU,
    INDUCTOR,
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


@pytest.mark.parametrize(
    ("right", "wrong", "reading"),
    [
        ([EAGER, INDUCTOR], [JIT], "jax: eager right, jit wrong; right in torch"),
        ([EAGER, JIT], ["jax:cpu:sharded"], "jax: eager and jit right, sharded wrong"),
        ([INDUCTOR], ["torch:cpu:triton"], "torch: inductor right, triton wrong"),
        ([EAGER, JIT], [GPU], "jax: CPU right, GPU wrong"),
        ([JIT, "jax:gpu:eager"], [GPU], "jax: CPU jit and GPU eager right, GPU jit wrong"),
        ([], [JIT], "jax: jit wrong; no other target has a result"),
        ([JIT], [], "right on every target that ran it"),
        ([], [], "no target ran it"),
    ],
)
def test_the_reading(right, wrong, reading):
    matrix = dict.fromkeys(right, Cell(outcome="agrees")) | dict.fromkeys(wrong, Cell(outcome="mismatch"))
    assert matrix_reading(matrix) == reading


def claims(sentence, ran):
    """What a reader takes the sentence to say of each target that has a result."""
    for clause in sentence.split("; "):
        if clause == "no other target has a result":
            assert len(ran) == 1
        elif clause.startswith("right in "):
            frameworks = re.split(", | and ", clause.removeprefix("right in "))
            yield from ((name, "right") for name in ran if name.partition(":")[0] in frameworks)
        else:
            framework, sides = clause.split(": ")
            for labels, word in re.findall(r"(?:, )?(.+?) (right|wrong)", sides):
                for label in re.split(", | and ", labels):
                    meant = [name for name in ran if {framework, *label.lower().split()} <= set(name.split(":"))]
                    assert meant
                    yield from ((name, word) for name in meant)


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(MATRICES, TARGETS)
def test_the_sentence_says_what_the_table_does_and_both_have_the_failure(matrix, own):
    found = finding(target=own, matrix=matrix)
    section = finding_page(found, REPRODUCER, run_with(found)).partition("## This case")[2].partition("## Env")[0]
    table = dict(re.findall(r"^\| `(\S+)` \|[^|]*\| \**(right|wrong)", section, re.MULTILINE))
    others = {name: OUTCOME_WORDS[cell.outcome] for name, cell in matrix.items()}
    assert table == {name: word for name, word in others.items() if word in ("right", "wrong")} | {own: "wrong"}
    assert sorted(claims(re.search(r"\*\*(.+)\*\*", section)[1], table)) == sorted(table.items())


def test_the_page_and_the_bug_report_have_a_target_that_the_cross_check_did_not_reach(tmp_path):
    texts = texts_of(tmp_path, run_with(finding(matrix={EAGER: Cell(outcome="agrees")})))
    assert all("jax: eager right, jit wrong" in texts[name] for name in ("page", "finding"))
    assert all("right on every target" not in text for text in texts.values())


def test_the_table_has_the_simpler_mode_that_the_title_names(tmp_path):
    texts = texts_of(tmp_path, run_with(finding(matrix={}, first_mode="eager")))
    assert all("jax: eager and jit wrong" in texts[name] for name in ("page", "finding"))


def test_a_release_on_which_the_case_passes_is_not_called_wrong(tmp_path):
    fixed_by_the_build = comparison(finding(reproduced=0, tried=1, change="fixed"))
    assert f"{JIT} 0.6.2 wrong" in texts_of(tmp_path / "build", fixed_by_the_build)["finding"]
    text = texts_of(tmp_path / "night", judged(replayed(0, 1)))["finding"]
    assert "when it was found" in text
    assert f"{JIT} wrong" in text
