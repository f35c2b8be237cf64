"""The rule of sameness, and the words by which it knows an error."""

import pytest

from oracles.verdict import Failure
from reports.error_words import error_key
from reports.finding import Description, Signature
from reports.sameness import Cause, Form, Match, cause_of, joined_ids
from tests.reports.sample_runs import JIT, finding


def signature(*steps, error=""):
    return Signature(steps=tuple(tuple(step.split()) for step in steps), error=error)


def form(*steps, kind="value", error="", first_mode="jit", cured_by=(), message=""):
    seen = Description(title="", kind=kind, operations=1, signature=signature(*steps, error=error), message=message)
    return Form(seen, JIT, first_mode, frozenset(cured_by))


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("put indexed spelling=index_put", "scatter indexed spelling=index_put", True),
        ("put indexed spelling=index_put", "assign array indexed spelling=index_put", True),
        ("put combine=add spelling=index_put", "scatter combine=set spelling=index_put", False),
        ("put spelling=index_add", "scatter spelling=index_put", False),
        ("put indexed spelling=setitem", "assign spelling=setitem", False),
        ("take spelling=out", "gather spelling=out", False),
        ("gather negative-axis", "gather negative-axis long", True),
        ("gather negative-axis", "gather empty", False),
    ],
)
def test_operations_are_one_cause_when_they_make_the_same_call(one, other, same):
    assert cause_of("a", form(one)).explains(form(other)) == same


def test_a_reduced_case_that_needs_another_operation_or_more_of_the_compiler_is_another_bug():
    cause = cause_of("a", form("gather negative-axis", first_mode="eager"))
    assert cause.explains(form("flip", "gather negative-axis", kind="mutation", first_mode="eager"))
    assert not cause.explains(form("matmul", "gather negative-axis", first_mode="eager"))
    assert not cause.explains(form("gather negative-axis", first_mode="jit"))
    assert not cause.explains(form("gather negative-axis", kind="shape", first_mode="eager"))


@pytest.mark.parametrize(
    ("cures", "first_mode", "cured_by", "same"),
    [
        ([], "", [], False),
        ([], "jit", [], True),
        (["algsimp", "fusion"], "", ["algsimp", "fusion"], True),
        (["algsimp", "fusion"], "jit", ["algsimp"], False),
        (["algsimp"], "jit", [], False),
    ],
)
def test_resemblance_needs_a_complete_reduction_or_every_cure(cures, first_mode, cured_by, same):
    cause = Cause("a", "jax", (Match(kinds=["value"], steps=["gather"]),), frozenset(cures))
    mismatch = form("gather", first_mode=first_mode, cured_by=cured_by)
    assert cause.resembles(mismatch.seen)
    assert cause.explains(mismatch) == same


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("ValueError: shape [2, 3] of 'a_1' is not the float32", "ValueError: shape [] of 'b' is not the int8", True),
        ("RuntimeError: expected type Long but it is Half", "RuntimeError: expected type Int but it is Double", True),
        ("ValueError: the shape of the input is bad", "TypeError: the shape of the input is bad", False),
        ("ValueError: the shape of the input is bad", "ValueError: the rank of the input is bad", False),
        ("ValueError: it cannot be put into a list", "ValueError: it cannot be put interpreted a list", False),
        ("RuntimeError: the INTERNAL check of sizes failed", "RuntimeError: the check of sizes failed", False),
    ],
)  # fmt: skip
def test_an_error_is_known_by_its_words(first, second, same):
    assert (error_key(Failure("exception", first)) == error_key(Failure("exception", second))) == same


@pytest.mark.parametrize("kind", ["exception", "crash"])
def test_a_bare_assertion_or_a_crash_is_known_by_its_place(kind):
    assert len({error_key(Failure(kind, "Bare:", origin)) for origin in ("cpp.py:store", "ir.py:load")}) == 2


def test_an_entry_of_format_1_still_matches_the_words_that_it_left_out():
    message = "TypeError: 'Tensor' object cannot be interpreted as an integer in this place"
    seen = form("where", kind="exception", error=error_key(Failure("exception", message)), message=message).seen
    assert "interpreted" in seen.signature.error
    assert Match(kinds=["exception"], error="TypeError: object cannot be as an").resembles(seen)


def test_findings_of_separate_runs_join_under_the_plainest_but_a_remembered_one_keeps_its_id():
    plain, longer = signature("gather negative-axis"), signature("gather negative-axis long")
    findings = [
        finding("b", signature=longer),
        finding("a", signature=plain),
        finding("c", signature=longer, reduced=False),
    ]
    assert joined_ids(findings) == {"a": "a", "b": "a", "c": "c"}
    findings[0].origin = "history"
    assert joined_ids(findings)["b"] == "b"
