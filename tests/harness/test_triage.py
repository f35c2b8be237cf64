"""Reduction, signatures and reproducers."""

import itertools

import pytest

from harness.backends import backends
from harness.backends.backend import Limit
from harness.backends.emit import emit
from harness.backends.targets import parse_target
from harness.check.case import check_case
from harness.experiments.sample import sample_of, separate_mismatches
from harness.reduce import reducer as edits
from harness.reduce.naming import with_tidy_names
from harness.reduce.simplifications import plain_attributes
from harness.triage.grouping import group
from harness.triage.signature import source_signature
from harness.triage.trails import Observations, switch_names
from harness.worker.pool import WorkerPool
from oracles.program import walk
from oracles.reference import expectations
from oracles.verdict import Failure, Mismatch
from reports.finding import Signature
from tests.harness.shorthand import TORCH, case_of, faulty_torch, seeded_cases, step
from tests.harness.triaging import SHIPPED_CASES

EDITS = (*edits.CUTS, *edits.SIMPLIFICATIONS, *edits.POLISH)
CASES = [*itertools.islice(seeded_cases(200, data_sets=2), 20), *list(SHIPPED_CASES.values())[::12]]


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.__name__)
def test_each_edit_gives_other_cases_that_are_valid(edit):
    made = 0
    for case in CASES:
        for candidate in filter(None, itertools.islice(edit(case), 3)):
            candidate.check_calls()
            assert len(expectations(with_tidy_names(candidate))) == len(candidate.calls)
            made += candidate.digest != case.digest
    assert made


def test_a_step_without_an_argument_can_be_edited():
    steps = [step("arange", "i", count=3), step("take", "y", "x", "i", axis=-1)]
    case = case_of({"x": "float32[3]"}, steps, ["y"], {"x": [1, 2, 3]})
    assert any(candidate and candidate.program.steps[-1].axis == 0 for candidate in plain_attributes(case))


@pytest.mark.parametrize("op", ["gather", "scatter", "matmul", "segment"])
def test_a_predicate_on_one_operation_reduces_to_nearly_that_alone(op):
    def has_it(case):
        return any(each.op == op for each, _ in walk(case.program.steps))

    long_ones = (case for case in seeded_cases(900) if has_it(case) and len(case.program.operations()) >= 6)
    sizes = []
    for case in itertools.islice(long_ones, 5):
        reducer = edits.Reducer(case, has_it, 600)
        while reducer.run(edits.CUTS):
            pass
        assert has_it(reducer.case)
        sizes.append(len(reducer.case.program.operations()))
    assert len(sizes) == 5
    assert max(sizes) <= 2


def test_the_reducer_never_asks_twice():
    asked = []
    case = next(case for case in seeded_cases(50) if len(case.program.operations()) >= 5)
    reducer = edits.Reducer(case, lambda candidate: asked.append(candidate.digest) and False, 600)
    reducer.run(EDITS + EDITS)
    assert len(asked) == len(set(asked)) > 5


def test_a_condition_is_needed_only_if_each_edit_that_removes_it_passes_and_no_other_edit_is_tried():
    case = case_of({"x": "int32[9]"}, [step("flip", "y", "x", axis=-1)], ["y"], {"x": list(range(9))})

    def has_integers(candidate):
        return candidate.program.inputs["x"].dtype == "int32"

    asked = []
    needing = edits.Reducer(case, lambda candidate: asked.append(candidate) or has_integers(candidate), 600)
    assert needing.needs(has_integers)
    assert [candidate.program.inputs["x"][:2] for candidate in asked] == [("float32", (9,))]
    by_chance = edits.Reducer(case, lambda _: True, 600)
    assert not by_chance.needs(has_integers)
    assert not has_integers(by_chance.case)


def test_a_signature_has_what_is_special_about_each_step_and_the_functions_that_it_calls():
    write = step("put", "y", "x", "i", "v", axis=-1, combine="add", spelling={"torch": "index_add"})
    types, data = {"x": "float64[2]", "i": "int32[2]", "v": "float64[2]"}, {"x": [2, 3], "i": [1, 1], "v": [5, 7]}
    source = emit(case_of(types, [write], ["y"], data, threads=2), backends()["torch"], TORCH)
    traits = "calls=index_add combine=add dtype=float64 duplicates index=int32 indexed negative-axis spelling=index_add"
    assert source_signature(source) == Signature(
        steps=(("put", *traits.split(), "update-family"),), traits=("threads",)
    )
    assert "duplicates" not in source_signature(source, with_data=False).steps[0]


def test_compiler_errors_are_told_apart_by_the_complaint():
    message = "C++ compile error\n\nCommand:\ng++ a.cpp -O3 -shared\n\nOutput:\na.cpp:3:1: error: {}\n  3 | x\n"
    summary = backends()["torch"].error_summary("CppCompileError", message.format("no match for operator"))
    assert summary == "CppCompileError: no match for operator"


def test_an_operators_error_that_dynamo_wraps_is_no_graph_break():
    """As torch 2.14 reports one, in a program that the limit does apply to."""
    source = emit(SHIPPED_CASES["torch-vmap-slice-scatter-empty"], backends()["torch"], TORCH._replace(mode="aot"))
    message = r"""raised exception RuntimeError("Dynamo failed to run FX node: f(): got RuntimeError('bad step')")"""
    torch, classes = backends()["torch"], ("torch._dynamo.exc.Unsupported",)
    summary = torch.error_summary("ObservedRuntimeError", message)
    assert summary == "TorchRuntimeError: bad step"
    assert source.limit_stated_by(Failure("exception", summary, classes=classes)) is None
    a_break = Failure("exception", "Unsupported: Attempted to call function marked as skipped", classes=classes)
    assert source.limit_stated_by(a_break).name == "graph-break"
    plain = case_of({"x": "float32[2]"}, [step("flip", "y", "x")], ["y"], {"x": [1, 2]})
    assert emit(plain, torch, TORCH._replace(mode="aot")).limit_stated_by(a_break) is None


def test_every_limit_looks_at_the_program():
    for backend in backends().values():
        assert [limit.name for limit in backend.limits if limit.applies is Limit.applies] == []


def test_a_second_bug_in_a_program_is_kept_and_what_follows_from_the_first_is_not(monkeypatch, tmp_path):
    monkeypatch.setenv(*faulty_torch(tmp_path, "torch.sin = torch.cos\ntorch.Tensor.clone = lambda x: -x").popitem())
    steps = [step("unary", "a", "x", fn="sin"), step("flip", "b", "a"), step("copy", "c", "x")]
    case = case_of({"x": "float32[2]"}, steps, ["a", "b", "c"], {"x": [1, 2]}, {"x": [3, 4]})
    with WorkerPool() as pool:
        assert [found.name for found in separate_mismatches(case, check_case(pool, case, TORCH))] == ["a", "c"]


@pytest.mark.parametrize(("with_the_cure", "is_asked"), [("value", True), ("exception", False), (None, False)])
def test_a_second_bug_is_sought_only_if_the_original_fails_as_before_with_the_cure(with_the_cure, is_asked):
    target, error = parse_target("torch:cpu:inductor"), Failure("exception", "RuntimeError: no such pass")
    failures = {"value": Mismatch("value", 0, "wrong"), "exception": Mismatch("exception", 0, "", failure=error)}
    steps = [step("flip", "a", "x"), step("copy", "y", "a")]
    whole, small = (case_of({"x": "float32[2]"}, steps[:n], [out], {"x": [1, 2]}) for n, out in ((2, "y"), (1, "a")))
    observations = Observations()

    def observed(how, case, kind, **fields):
        observations.add(observation := sample_of(how, case, target, failures.get(kind), **fields).observation)
        return observation

    first = observed("explored", whole, "value")
    isolated = observed("isolated", whole, "value", of=first.id)
    reduced = observed("reduced", small, "value", of=isolated.id, complete=True)
    for name in switch_names(str(target)):
        observed("switched", small, None if name == "fusion" else "value", of=reduced.id, switch=name)
    observed("switched", whole, with_the_cure, of=isolated.id, switch="fusion")
    question = group(observations, [], {}, {str(target): "2.13.0"}).question(first, {})
    assert question == (("reduce", isolated, ("fusion",)) if is_asked else None)
