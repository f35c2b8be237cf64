"""Only an experiment files a mismatch as known or as a repeat, and the order of arrival never matters."""

import shlex
import sys

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from benchmarks.faults import regression_variables
from benchmarks.faults.lookalikes import REGRESSIONS
from harness.backends import backends
from harness.backends.backend import Switch
from harness.backends.targets import parse_target
from harness.campaign.one_case import findings_of
from harness.campaign.queue import Triage
from harness.check.case import check_case
from harness.experiments import reduce, remembered_cures
from harness.experiments.rerun import Replay, TrySwitches
from harness.experiments.sample import sample_of
from harness.experiments.together import passing_together
from harness.experiments.verify import Verify, run_reproducer
from harness.triage import grouping
from harness.triage.causes import Causes
from harness.triage.sameness import Failing
from harness.triage.shipped import described
from harness.triage.trails import Observations
from harness.worker.crash import HANG
from harness.worker.pool import WorkerOptions, WorkerPool
from oracles.case import Settings
from oracles.verdict import Failure, Mismatch
from reports.known import Known, Match
from tests.harness.shorthand import TORCH, case_of, faulty_torch, step
from tests.harness.triaging import KNOWN, SHIPPED_CASES, met, pool_with, run_of, triaged, verdicts

EAGER, INDUCTOR, JIT = "torch:cpu:eager", "torch:cpu:inductor", "jax:cpu:jit"
PROD_JVP, STRIDED = "torch-scatter-reduce-prod-jvp", "torch-take-along-dim-strided"
FAULTS = """
import ctypes, os
reduce, mm, gather = torch.Tensor.scatter_reduce, torch.mm, torch.gather
def scatter_reduce(*given, **named):
    if torch.get_num_threads() > 1:
        ctypes.string_at(0)
    return reduce(*given, **named)
def refuse(*_):
    raise RuntimeError("view size is not compatible with input tensor's size and stride. Use .reshape(...) instead.")
torch.Tensor.scatter_reduce, torch.Tensor.__matmul__, torch.mm = scatter_reduce, refuse, refuse
torch.gather = lambda x, dim, index: gather(x, dim, index) + (dim < 0)
torch.sin = lambda x: os.abort()
torch.Tensor.flip = torch.flip = lambda *_: ctypes.string_at(0)
"""
SQUARE = {"a": [[1, 2], [3, 4]], "b": [[5, 6], [7, 8]]}
PRODUCT = case_of({"a": "float32[2,2]", "b": "float32[2,2]"}, [step("matmul", "y", "a", "b")], ["y"], SQUARE)


def gathering(rows, dtype, *more):
    steps = [step("copy", "a", "x"), step("gather", "b", "a", "i", axis=-1), *more]
    data = {"x": [[1, 2, 3]] * rows, "i": [[2, 0]] * rows}
    return case_of({"x": f"{dtype}[{rows},3]", "i": f"int32[{rows},2]"}, steps, [steps[-1]["out"]], data)


def one_step(op, **attributes):
    return case_of({"x": "float32[2]"}, [step(op, "y", "x", **attributes)], ["y"], {"x": [1, 2]})


def inside_more(name):
    """A shipped case that is no longer the entry's own, as exploration would meet it."""
    return SHIPPED_CASES[name].with_calls(SHIPPED_CASES[name].calls * 2).with_settings(Settings(onednn=False))


def reductions_in(triage):
    return [(each.complete, each.stopped_at) for each in triage.observations.by_id.values() if each.how == "reduced"]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """Through an interpreter of its own, or any worker that the shared pool starts meanwhile would have the faults."""
    folder = tmp_path_factory.mktemp("fault")
    variables = [f"{name}={value}" for name, value in faulty_torch(folder, FAULTS).items()]
    (folder / "python").write_text(f'#!/bin/sh\nexec {shlex.join(["env", *variables, sys.executable])} "$@"\n')
    (folder / "python").chmod(0o755)
    with WorkerPool(WorkerOptions({"torch": str(folder / "python")})) as pool:
        yield pool


@pytest.fixture(scope="module")
def mixed(faulty):
    cases = [
        inside_more(PROD_JVP),
        SHIPPED_CASES[PROD_JVP].with_settings(Settings(threads=2)),
        inside_more(STRIDED),
        PRODUCT,
        gathering(4, "float64"),
        gathering(9, "int16", step("reduce", "c", "b", fn="sum")),
    ]
    return [sample for case in cases for sample in met(faulty, case, EAGER)]


@pytest.fixture(scope="module")
def settled(faulty, mixed):
    return triaged(faulty, mixed)


def test_a_known_bug_hides_neither_a_crash_in_its_case_nor_its_error_from_another_function(faulty, mixed, settled):
    expected = [("crash", "new"), ("exception", "new"), ("exception", STRIDED), ("value", "new"), ("value", PROD_JVP)]
    assert verdicts(settled) == verdicts(triaged(faulty, mixed[::-1])) == expected


def test_two_programs_with_one_cause_are_one_finding_that_keeps_an_original(settled):
    (group,) = [each for each in settled.grouping.groups if each.finding.id.startswith("torch-gather-")]
    assert group.finding.hits == 2
    assert group.finding.signature.steps == (
        ("gather", "calls=gather", "gather-family", "indexed", "negative-axis", "spelling=gather"),
    )
    assert group.original.seen.operations > group.finding.operations == 1


@seed(1)
@settings(max_examples=60, deadline=None, database=None)
@given(st.data())
def test_the_order_of_observations_changes_neither_findings_nor_exit_status(settled, data):
    """Also for each moment at which the run could have ended."""
    everything = list(settled.observations.by_id.values())
    so_far = everything[: data.draw(st.integers(1, len(everything)))]
    in_order, shuffled = run_of(settled, so_far), run_of(settled, data.draw(st.permutations(so_far)))
    assert shuffled.findings == in_order.findings
    for on in ("new", "open"):
        assert len({run.model_copy(update={"fail_on": on}).exit_status() for run in (shuffled, in_order)}) == 1


def test_a_lookalike_is_unsettled_until_its_last_experiment_and_never_green(faulty):
    triage = triaged(faulty, met(faulty, inside_more(PROD_JVP), EAGER))
    observations = list(triage.observations.by_id.values())
    runs = [run_of(triage, observations[:count]) for count in range(1, len(observations) + 1)]
    seen = [(run.findings[0].status, run.exit_status()) for run in runs]
    assert seen == [("unsettled", 3)] * (len(seen) - 1) + [("known", 0)]
    assert len(seen) > 3


def test_an_entry_applies_where_its_own_case_fails_and_nowhere_else(faulty):
    (entry,) = [known for known in KNOWN if known.issue.case == PROD_JVP]
    elsewhere = entry.issue.model_copy(update={"versions": "<1", "targets": ["torch:gpu:eager"]})
    sample = met(faulty, inside_more(PROD_JVP), EAGER)
    assert verdicts(triaged(faulty, sample, [Known(elsewhere, entry.case)])) == [("value", PROD_JVP)]
    for own_case, outcome in ((one_step("copy"), "mended"), (PRODUCT, "fails differently")):
        triage = triaged(faulty, sample, [Known(entry.issue, own_case)])
        assert verdicts(triage) == [("value", "new")]
        assert triage.grouping.known_issues == {PROD_JVP: {EAGER: outcome}}


def test_an_entry_is_mended_only_once_each_of_its_cases_has_passed(pool):
    (entry,) = [known for known in KNOWN if known.issue.case == PROD_JVP]
    known = [Known(entry.issue, case) for case in (one_step("copy"), one_step("flip"), entry.case)]
    runs = [next(Replay("known-issue", PROD_JVP, each.case, TORCH).run(pool)).observation for each in known]

    def outcomes(cases, ran):
        return grouping.group(Observations(runs[:ran]), known[:cases], {}, {EAGER: "1"}).known_issues

    assert outcomes(cases=2, ran=1) == {}
    assert outcomes(cases=2, ran=2) == {PROD_JVP: {EAGER: "mended"}}
    assert outcomes(cases=3, ran=3) == {PROD_JVP: {EAGER: "fails"}}


def test_an_entry_of_ones_own_with_a_shipped_id_does_not_put_the_shipped_one_out_of_force(faulty):
    (entry,) = [known for known in KNOWN if known.issue.case == PROD_JVP]
    triage = triaged(faulty, met(faulty, inside_more(PROD_JVP), EAGER), [Known(entry.issue, one_step("copy")), entry])
    assert verdicts(triage) == [("value", PROD_JVP)]


def test_a_crash_is_known_only_by_the_signal_and_stack_of_the_entrys_own(faulty):
    crashes = {"killed by SIGABRT": one_step("unary", fn="sin"), "killed by SIGSEGV": one_step("flip")}
    matches = [Match(kinds=["crash"], steps=[op]) for op in ("unary", "flip")]
    issue = KNOWN[0].issue.model_copy(update={"id": "entry", "targets": [EAGER], "match": matches})
    samples = [sample for case in crashes.values() for sample in met(faulty, case.with_calls(case.calls * 2), EAGER)]
    findings = run_of(triaged(faulty, samples, [Known(issue, crashes["killed by SIGABRT"])])).findings
    assert {each.message: each.status for each in findings} == {
        "killed by SIGABRT": "known",
        "killed by SIGSEGV": "new",
    }


@pytest.mark.parametrize(
    ("script", "confirms"),
    [("import os; os.abort()", True), ("raise SystemExit(1)", False), ("import os; os.kill(os.getpid(), 11)", False)],
)
def test_only_the_same_crash_confirms_one(faulty, script, confirms):
    abort = Mismatch("crash", 0, "", failure=Failure("crash", "killed by SIGABRT"))
    assert run_reproducer(faulty, script, TORCH, abort) == confirms


def test_a_known_bug_in_one_output_of_a_users_case_does_not_hide_the_next(faulty):
    steps = [step("gather", "a", "x", "i", axis=-1), step("copy", "c", "x"), step("gather", "b", "c", "i", axis=-2)]
    case = case_of({"x": "float32[2,2]", "i": "int64[2,2]"}, steps, ["a", "b"], {"x": SQUARE["a"], "i": [[0, 1]] * 2})
    seen = [each.observation for each in Replay("own-case", "mine", case, TORCH).run(faulty)]
    assert [(each.how, each.seen.difference.name) for each in seen] == [("own-case", "a"), ("by-product", "b")]


def test_a_switch_that_crashes_is_neither_a_cure_nor_none():
    case, wrong = one_step("copy"), Mismatch("exception", 0, "", failure=Failure("exception", "ValueError: no"))
    crash = Mismatch("crash", 0, "", failure=Failure("crash", "killed by SIGABRT"))
    first = sample_of("explored", case, TORCH, wrong).observation
    outcomes = {"cures": None, "crashes": crash, "changes nothing": wrong}
    tried = [sample_of("switched", case, TORCH, seen, of=first.id, switch=name) for name, seen in outcomes.items()]
    observations = Observations([first, *(each.observation for each in tried)])
    assert (observations.failing(first).cured_by, observations.not_cures(first)) == ({"cures"}, ["changes nothing"])


def test_a_reduction_that_ran_out_of_time_is_taken_up_again(faulty, monkeypatch):
    budgets = iter([0.0])
    monkeypatch.setattr(reduce.Reduce, "_seconds", lambda *_: next(budgets, 60.0))
    triage = triaged(faulty, met(faulty, inside_more(PROD_JVP), EAGER))
    assert (reductions_in(triage), verdicts(triage)) == ([(False, ()), (True, ())], [("value", PROD_JVP)])


def test_a_reduction_stops_once_the_case_needs_all_that_a_known_bug_does(faulty):
    triage = triaged(faulty, met(faulty, inside_more(PROD_JVP), EAGER))
    (group,) = triage.grouping.groups
    assert reductions_in(triage) == [(False, (PROD_JVP,))]
    assert (group.finding.id, group.finding.reduced) == (PROD_JVP, True)


def test_a_condition_that_is_there_by_chance_does_not_make_a_mismatch_known(faulty):
    """Every product raises, and the entry is for integers."""
    integers = case_of({"a": "int32[2,2]", "b": "int32[2,2]"}, [step("matmul", "y", "a", "b")], ["y"], SQUARE)
    match = Match(kinds=["exception"], steps=["matmul dtype=integer"])
    issue = KNOWN[0].issue.model_copy(update={"targets": [EAGER], "match": [match], "cures": []})
    triage = triaged(faulty, met(faulty, integers, EAGER), [Known(issue, PRODUCT.with_calls(2 * PRODUCT.calls))])
    assert (reductions_in(triage), verdicts(triage)) == ([(True, ())], [("exception", "new")])


def test_an_error_in_a_known_bugs_words_and_conditions_from_another_frame_is_new(tmp_path):
    patch = """
def tensordot(a, b, dims):
    if a.dtype == torch.int32:
        raise RuntimeError("expected scalar type Long but found Int")
    return a * b
torch.tensordot = tensordot
"""
    product = step("tensordot", "y", "a", "b", axes_a=[1], axes_b=[0])
    case = case_of({"a": "int32[2,2]", "b": "int32[2,2]"}, [product], ["y"], SQUARE)
    with pool_with(faulty_torch(tmp_path, patch)) as pool:
        triage = triaged(pool, met(pool, case, EAGER))
    # It seemed to be the entry until that was run, and was then reduced to the end.
    assert reductions_in(triage) == [(False, ("torch-einsum-integer-promotion",)), (True, ())]
    assert verdicts(triage) == [("exception", "new")]


def test_a_mismatch_that_resembles_no_known_bug_is_asked_about_first(faulty):
    triage = Triage(KNOWN, {}, {EAGER: faulty.facts(TORCH)["version"]})
    triage.add([*met(faulty, inside_more(PROD_JVP), EAGER), *(new := met(faulty, gathering(4, "float64"), EAGER))])
    triage.regroup()
    first, _ = triage.steps()
    assert first.task.subject.observation == new[0].observation


def test_the_cures_of_a_known_case_are_measured_once_for_a_build(pool, monkeypatch, tmp_path):
    monkeypatch.setattr(remembered_cures, "compiler_cache", lambda: tmp_path / "compiled")
    name, target = "jax-nested-dynamic-slice", parse_target(JIT)
    (listed,) = Replay("known-issue", name, SHIPPED_CASES[name], target).run(pool)

    def tried():
        runs = TrySwitches(listed, ("algsimp", "fusion")).run(pool)
        return [(each.observation.outcome, each.observation.tried) for each in runs]

    assert tried() == [("agrees", 3), ("mismatch", 1)]
    assert tried() == [("agrees", 0), ("mismatch", 1)]
    monkeypatch.setattr(pool, "facts", lambda _: {"version": "99", "device": ""})
    assert tried() == [("agrees", 3), ("mismatch", 1)]


def test_candidates_that_are_compiled_together_each_get_their_own_answer(pool):
    wrong, right = SHIPPED_CASES["jax-loop-step-past-stop"], [one_step("flip"), one_step("copy"), PRODUCT]
    target, raising = parse_target(JIT), SHIPPED_CASES["jax-attention-float16"]
    assert list(passing_together(pool, target, None, wrong, [right[0], wrong, *right[1:]])) == right
    assert list(passing_together(pool, target, None, wrong, [raising, *right])) == []
    assert list(passing_together(pool, target, None, PRODUCT, right)) == []  # as if the pack had hidden its bug


def test_a_remembered_case_is_its_entrys_own_under_a_joined_id_but_not_in_the_symptom_of_another_case():
    def own_to(name, case):
        (known,) = [known for known in KNOWN if known.issue.case == case]
        failing = Failing(described(known.measured), known.measured.target, finding=name)
        candidates = Causes(Observations(), KNOWN, {}, old=False).on(failing.target)
        return {each.cause.id for each in candidates if each.cause.explains(failing)}

    assert own_to("jax-sharded-nonzero-uneven", "jax-sharded-nonzero-uneven") == {"jax-sharded-padded-indices"}
    assert own_to("torch-vmap-no-lanes-index-fill", "torch-vmap-no-lanes-index-copy-grad") == set()


def test_a_listed_case_shows_its_workaround_and_counts_as_reduced(pool):
    name = "jax-shifted-self-update"
    listed = list(Replay("listed-case", name, SHIPPED_CASES[name], parse_target(JIT)).run(pool))
    (finding,) = run_of(triaged(pool, listed)).findings
    assert (finding.known.id, finding.reduced) == (name, True)
    assert all(finding.cures.values())
    assert finding.cures.keys() == set(next(known.issue.cures for known in KNOWN if known.issue.case == name)) != set()


def test_a_hang_is_not_waited_for_again_in_each_compiled_mode(pool):
    stalled = sample_of("explored", one_step("copy"), TORCH, Mismatch("hang", 0, HANG.summary, failure=HANG))
    others = (TORCH._replace(mode="inductor"), parse_target("jax:cpu:jit"))
    seen = [each.observation for each in Verify(stalled, "", "", others, others).run(pool)]
    cells = {each.target: each.outcome for each in seen if each.how == "cross-checked"}
    assert cells == {"torch:cpu:inductor": "not-run", "jax:cpu:jit": "agrees"}


def test_a_hang_that_never_comes_again_is_a_note(faulty):
    stalled = sample_of("explored", one_step("copy"), TORCH, Mismatch("hang", 0, HANG.summary, failure=HANG))
    grouped = triaged(faulty, [stalled]).grouping
    assert grouped.groups == []
    assert "failed once, and not again" in grouped.notes[0]


def test_a_reduction_does_not_slide_into_a_known_bug(tmp_path):
    """With a plainer combiner, this case meets the known bug in index_add, and gets another wrong result."""
    patch = "real = torch.Tensor.index_reduce\ntorch.Tensor.index_reduce = lambda *a, **k: real(*a, **k) * 3"
    write = step("put", "y", "x", "i", "v", axis=0, combine="mul", spelling={"torch": "index_reduce"})
    types, data = {"x": "float32[2]", "i": "int64[2]", "v": "float32[2]"}, {"x": [2, 3], "i": [1, 0], "v": [5, 7]}
    case = case_of(types, [write], ["y"], data)
    issue = KNOWN[0].issue.model_copy(
        update={"targets": [EAGER], "match": [Match(kinds=["value"], steps=["combine=add spelling=index_add"])]}
    )
    patch += "\nadd = torch.Tensor.index_add\ntorch.Tensor.index_add = lambda *a, **k: add(*a, **k) + 1"
    adding = case_of(types, [step("put", "y", "x", "i", "v", axis=0, combine="add")], ["y"], data)
    with pool_with(faulty_torch(tmp_path, patch)) as pool:
        triage = triaged(pool, met(pool, case, EAGER), [Known(issue, adding)])
    assert verdicts(triage) == [("value", "new")]
    assert "index_reduce" in run_of(triage).findings[0].title


def test_the_cure_of_a_known_bug_dismisses_its_repeat_without_a_reduction(pool):
    name = "jax-shifted-self-update"
    triage = triaged(pool, met(pool, inside_more(name), JIT))
    (finding,) = run_of(triage).findings
    assert (finding.id, finding.status, list(finding.cures)) == (name, "known", ["algsimp", "fusion"])
    assert "reduced" not in {each.how for each in triage.observations.by_id.values()}
    (group,) = triage.grouping.groups
    assert (group.shown.case, group.original.case) == (SHIPPED_CASES[name].digest, inside_more(name).digest)


def test_a_new_finding_names_the_switches_that_cure_it(pool):
    (finding,) = run_of(triaged(pool, met(pool, inside_more("jax-nested-dynamic-slice"), JIT), known=[])).findings
    assert (finding.status, finding.reduced, finding.first_mode) == ("new", True, "jit")
    assert finding.cures == {"algsimp": "jax.jit(program, compiler_options={'xla_disable_hlo_passes': 'algsimp'})"}
    assert "fusion" in finding.not_cures


def test_wrong_values_from_a_boolean_in_a_key_are_not_the_bug_that_moves_its_axis():
    steps = [step("index", "y", "x", "i", key=["@", True])]
    case = case_of({"x": "float32[3,2]", "i": "int64[2]"}, steps, ["y"], {"x": [[1, 2], [3, 4], [5, 6]], "i": [0, 0]})
    with pool_with(regression_variables(REGRESSIONS["jax-scalar-bool-values"])) as pool:
        assert verdicts(triaged(pool, met(pool, case, JIT))) == [("value", "new")]


def test_a_regression_in_a_program_that_also_has_a_known_bug_gives_both():
    steps = [
        step("broadcast", "wide", "x", shape=[2, 3]),
        step("put", "y", "wide", "i", "v", axis=1, combine="add", spelling={"torch": "index_add"}),
    ]
    data = {"x": [1, 2, 3], "i": [2, 0], "v": [[10, 20], [30, 40]]}
    case = case_of({"x": "float32[3]", "i": "int64[2]", "v": "float32[2,2]"}, steps, ["y"], data)
    with pool_with(regression_variables(REGRESSIONS["inductor-index-add-sets"])) as pool:
        assert ("value", "new") in verdicts(triaged(pool, met(pool, case, INDUCTOR)))


def test_a_failure_in_another_framework_is_a_mismatch_and_the_title_has_every_failing_mode(tmp_path):
    case, targets = SHIPPED_CASES["jax-scalar-bool-axis-order"], (EAGER, "jax:cpu:eager", JIT)
    with pool_with(faulty_torch(tmp_path, "torch.Tensor.__getitem__ = lambda x, key: x")) as pool:
        triage = triaged(pool, met(pool, case, JIT), known=[])
        triage.versions = dict.fromkeys(targets, "1")
        shown, chosen = triage.samples[triage.grouping.groups[0].shown.id], tuple(map(parse_target, targets))
        triage.add(list(Verify(shown, "", "", chosen, chosen).run(pool)))
    titles = [finding.title.partition(":")[0] for finding in run_of(triage).findings]
    assert titles == ["JAX eager, jit", "PyTorch eager"]


def test_a_stored_case_of_an_eager_error_is_known_in_a_compilers_words_too(pool):
    (known,) = [known for known in KNOWN if known.issue.case == "torch-take-along-dim-strided"]
    findings = findings_of(pool, known.case, TORCH._replace(mode="aot"), KNOWN)
    assert [(each.known.id, each.known.targets) for each in findings] == [(known.issue.id, ["torch:cpu:aot"])]


def test_what_a_cheap_stage_reduced_before_it_lost_the_bug_is_kept(monkeypatch, pool):
    listed = SHIPPED_CASES["torch-scatter-reduce-prod-jvp"]
    (sample,) = met(pool, listed.with_calls(3 * listed.calls), EAGER)
    always_wrong, starts, real = Switch("", "def run(*inputs):\n    raise ValueError"), [], reduce.reduce_case
    monkeypatch.setattr(backends()["torch"].modes["eager"], "shortcut", always_wrong)
    monkeypatch.setattr(reduce, "reduce_case", lambda *given: starts.append(given[1].case) or real(*given))
    (reduced,) = reduce.Reduce(sample).run(pool)
    assert [len(case.calls) for case in starts] == [3, 1]
    assert [found.kind for found in check_case(pool, reduced.case, TORCH).mismatches] == ["value"]
