"""A recorded function does what the user's does, and so does what an edit leaves of it."""

from pathlib import Path

import numpy as np
import pytest

from harness.backends.targets import parse_target
from harness.calls.opening import started
from harness.calls.source.candidates import candidate
from harness.calls.source.excerpts import excerpts
from harness.calls.source.recorded import recorded
from harness.calls.source.reduction import Bench, Reduction
from harness.calls.source.script import Script
from harness.calls.subject import Code, Subject
from harness.calls.trials import Trials
from harness.calls.workers import eager_target
from harness.experiments.verify import run_reproducer
from harness.worker.own_code import Imported
from harness.worker.pool import WorkerOptions
from oracles.function_case import FunctionCall, case_of
from oracles.verdict import Mismatch

CALL = FunctionCall(sizes={"rows": 1})
FUNCTIONS = {"torch": "model", "jax": "looping", "tf": "penalised"}


@pytest.fixture(scope="module")
def workers():
    with started(WorkerOptions()) as shared:
        yield shared


def trials_of(workers, framework, function="", maker="inputs"):
    function, maker = (
        Code(Imported(f"source_in_{framework}", name, str(Path(__file__).parent)), framework)
        for name in (function or FUNCTIONS[framework], maker)
    )
    subject = Subject(function, maker, function, ("x", "y"), {"rows": range(1, 9)}, {}, has_64_bits=framework != "jax")
    return Trials(subject, workers, workers)


def eager_results(trials, call):
    seen = trials.observe(call, trials.made(call).content, eager_target(trials.subject.function.framework))
    trials.end_case()
    assert not seen.failure, seen.failure.trace
    return [values for _, values in seen.content["values"]["result"].values()]


@pytest.mark.parametrize(
    ("framework", "spellings"),
    [
        ("torch", ["F.linear(x, weight, bias)", "calls += 1", "Doubled.apply(", "[1:, ::2]", "torch.vmap(", "with "]),
        ("jax", ["jax.lax.scan(step, {'total': ", "jax.lax.cond(", ".at[0].add("]),
        ("tf", ["with tape:", "tape.watch(x)", "tf.while_loop("]),
    ],
)
def test_the_statements_give_the_functions_results_in_its_own_spelling(workers, framework, spellings):
    trials = trials_of(workers, framework)
    small = candidate(recorded(trials, case_of(CALL)).program, trials, CALL)
    assert [each for each in spellings if each not in small.text.function()] == []
    for got, expected in zip(eager_results(small.trials, small.case.last), eager_results(trials, CALL), strict=True):
        np.testing.assert_array_equal(got, expected)


def test_every_cut_leaves_a_function_that_runs_and_is_shorter(workers):
    trials = trials_of(workers, "torch")
    program = recorded(trials, case_of(CALL)).program
    for edited in (*(program.without([each]) for each in program.operations), *dict(program.bypasses()).values()):
        assert edited.size < program.size
        small = candidate(edited, trials, CALL)
        assert eager_results(small.trials, small.case.last)


def test_a_size_that_differs_between_calls_becomes_an_expression(workers):
    trials = trials_of(workers, "torch", "regrouped")
    small = candidate(recorded(trials, case_of(CALL.but(sizes={"rows": 3}), CALL)).program, trials, CALL)
    assert "x.view(x.shape[0] * 2, 2)" in small.text.function()
    assert [eager_results(small.trials, call)[0].shape for call in small.case.function_calls] == [(10, 2), (6, 2)]


def test_the_lines_that_are_left_are_the_users_and_not_the_frameworks(workers):
    program = recorded(trials_of(workers, "torch"), case_of(CALL)).program
    linear = next(each.number for each in program.statements if each.call == "linear")
    (excerpt,) = excerpts(program.keeping([linear]))
    assert {line.mark: line.text.strip() for line in excerpt.lines if line.mark} == {
        "left": "return super().forward(x) * self.__scale + shift",
        "calls": "h = functools.partial(self.layers[0], shift=-1)(x)",
    }


def test_inputs_that_overlap_still_do_in_the_reduced_script(workers):
    trials, target = trials_of(workers, "torch", "two_views", "overlapping"), parse_target("torch:cpu:aot")
    program, bench = recorded(trials, case_of(CALL)).program, Bench(trials, None, target, CALL, lambda: True)
    reduction = Reduction(bench, program, bench.judged(program), lambda _: None)
    reduction.run()
    assert (program.size, reduction.program.size) == (5, 2)
    script = Script(bench.candidate(reduction.program), target, reduction.judged, ()).written({})
    assert "source_in_torch" not in script
    wrong = reduction.wrong
    assert run_reproducer(workers.pool, script, target, Mismatch(wrong.kind, 0, "", failure=wrong.failure)), script
