"""The rule of sameness, and the words by which it knows an error."""

import pytest

from harness.triage.ids import cause_id
from harness.triage.nearest import Pointers
from harness.triage.sameness import Cause, Failing, cause_of, joined_ids, resembles
from harness.triage.shipped import described
from harness.worker.error_words import error_key
from oracles.verdict import Failure
from reports.finding import Description, Signature
from reports.known import Match
from tests.harness.triaging import KNOWN
from tests.reports.sample_runs import JIT, finding

ERROR = "ValueError: the shape of the index does not fit"
GATHER = "gather gather-family calls=gather"


def signature(*steps, error=""):
    return Signature(steps=tuple(tuple(step.split()) for step in steps), error=error)


def form(*steps, kind="value", error="", first_mode="jit", cured_by=(), message="", raised_by=""):
    kind, traits = "exception" if error else kind, signature(*steps, error=error)
    seen = Description(title="", kind=kind, operations=1, signature=traits, message=message, raised_by=raised_by)
    return Failing(seen, JIT, first_mode, frozenset(cured_by))


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("put calls=index_put indexed spelling=index_put", "scatter calls=arange calls=index_put spelling=flat", True),
        ("matmul calls=matmul dtype=float64", "addmm calls=matmul dtype=float64 spelling=composed", True),
        ("matmul calls=matmul dtype=float64", "matmul calls=mm dtype=float64", False),
        ("put calls=index_put combine=add", "put calls=index_put combine=set", False),
        ("put update-family indexed spelling=setitem", "assign update-family array indexed spelling=setitem", True),
        ("put update-family indexed spelling=setitem", "assign update-family spelling=setitem", False),
        ("gather calls=gather spelling=out", "gather calls=gather", False),
        ("gather negative-axis", "gather negative-axis long", True),
        ("gather negative-axis", "gather empty", False),
    ],
)
def test_wrong_results_are_one_cause_when_they_call_the_same_function_under_its_conditions(one, other, same):
    assert cause_of("a", form(one)).explains(form(other)) == same


@pytest.mark.parametrize(
    ("one", "other", "words", "same"),
    [
        (f"{GATHER} empty", "take gather-family calls=take empty", f"{ERROR} this", True),
        (f"{GATHER} empty", GATHER, ERROR, False),
        (f"{GATHER} empty", "put update-family empty", ERROR, False),
        (f"{GATHER} empty", f"{GATHER} empty", "ValueError: the rank of the index does not fit", False),
        (GATHER, "take gather-family calls=take", ERROR, False),
    ],
)
def test_an_error_is_one_cause_in_any_function_of_its_family_that_needs_its_conditions(one, other, words, same):
    assert cause_of("a", form(one, error=ERROR)).explains(form(other, error=words)) == same


@pytest.mark.parametrize(("raised_by", "same"), [("ops.py:check", True), ("array_ops.py:gather", False)])
def test_an_error_from_another_frame_is_another_bug(raised_by, same):
    cause = Cause("a", "jax", (Match(kinds=["exception"], error=ERROR),), raised_by="ops.py:check")
    assert cause.explains(form(GATHER, error=ERROR, raised_by=raised_by)) == same


@pytest.mark.parametrize(
    ("step", "first_mode", "same"),
    [(GATHER, "", True), ("take gather-family", "", False), ("take gather-family", "jit", True)],
)
def test_a_cure_files_another_function_only_once_a_reduction_shows_that_it_needs_the_conditions(step, first_mode, same):
    cause = cause_of("a", form(f"{GATHER} empty", cured_by=["algsimp"]))
    assert cause.explains(form(f"{step} empty", first_mode=first_mode, cured_by=["algsimp"])) == same


def test_a_cure_alone_does_not_make_another_function_the_same_bug():
    cause = cause_of("a", form(GATHER, cured_by=["algsimp"]))
    assert not cause.explains(form("take gather-family calls=take", cured_by=["algsimp"]))


@pytest.mark.parametrize("first", ["binary dtype=half fn=add", f"{GATHER} dtype=half"])
def test_a_cure_and_a_condition_do_not_take_a_bug_that_needs_more_operations(first):
    cause = cause_of("a", form(first, cured_by=["fusion"]))
    assert not cause.explains(form(f"{GATHER} dtype=half", "matmul matmul-family dtype=half", cured_by=["fusion"]))


def test_a_reduction_that_stopped_early_speaks_only_for_the_causes_that_it_stopped_at():
    stopped = form(GATHER)._replace(stopped_at=("a",))
    assert [cause_of(name, form(GATHER)).explains(stopped) for name in "ab"] == [True, False]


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
def test_resemblance_needs_a_reduction_or_every_cure(cures, first_mode, cured_by, same):
    cause = Cause("a", "jax", (Match(kinds=["value"], steps=["gather"]),), frozenset(cures))
    mismatch = form("gather", first_mode=first_mode, cured_by=cured_by)
    assert cause.resembles(mismatch.seen)
    assert cause.explains(mismatch) == same


@pytest.mark.parametrize(
    ("failing", "released"),
    [
        (form(f"{GATHER} indexed negative-axis spelling=gather", cured_by=["fusion"]), "jax-gather-d9706b4d"),
        (form("vmap calls=vmap", f"{GATHER} in-vmap", error=ERROR), "jax-value-4a6fe375"),
    ],
)
def test_a_cause_has_the_id_that_the_last_release_gave_it(failing, released):
    assert cause_id(failing) == released


def listed_as_a_finding(id, case, **changes):
    (known,) = [known for known in KNOWN if known.issue.case == case]
    seen, cures = described(known.measured), dict.fromkeys(known.issue.cures, "")
    fields = {"kind": seen.kind, "signature": seen.signature, "cures": cures, "targets": [known.measured.target]}
    return finding(id).model_copy(update=fields | changes)


def test_a_finding_names_the_nearest_known_issue_and_the_findings_that_are_probably_its_bug():
    findings = [
        listed_as_a_finding("jax", "jax-loop-step-past-stop"),
        listed_as_a_finding("tf", "tf-xla-loop-step-past-stop"),
        listed_as_a_finding("reworded", "torch-vmap-slice-scatter-empty"),
        listed_as_a_finding("other", "jax-attention-float16"),
    ]
    findings[2].signature = findings[2].signature.model_copy(update={"error": "RuntimeError: in other words"})
    Pointers(KNOWN).add_to(findings)
    assert [(each.nearest.id, each.related) for each in findings] == [
        ("jax-loop-step-past-stop", ["tf"]),
        ("tf-xla-loop-step-past-stop", ["jax"]),
        ("torch-vmap-slice-scatter-empty", []),
        ("jax-attention-float16", []),
    ]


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
    assert resembles(seen, Match(kinds=["exception"], error="TypeError: object cannot be as an"))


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
