from types import SimpleNamespace

import pytest

from harness.backends.targets import parse_target
from harness.calls.opening import started
from harness.calls.subject import Named, subjects_of
from harness.calls.trials import Trials
from harness.worker.own_code import Imported
from harness.worker.pool import WorkerOptions
from oracles.function_case import FunctionCall, case_of
from tests.harness.shorthand import ROOT


@pytest.fixture(scope="module")
def trying():
    """Gives the trials of a function, with workers that a file's tests share."""

    def imported(text):
        module, _, name = text.rpartition(":")
        return Imported(module or "tests.calls.functions", name, str(ROOT))

    def trials_of(function, reference, inputs, dtypes=()):
        named = Named(imported(function), imported(inputs), reference and imported(reference))
        trials = Trials(subjects_of(named, workers.look_at(named), dtypes, ())[0], workers, workers)

        def call(layouts=None, gradient="", seed=0, option="", **drawn):
            choices = {name: str(drawn.pop(name, texts[0])) for name, texts in trials.subject.choices.items()}
            return FunctionCall(
                sizes=drawn, choices=choices, seed=seed, layouts=layouts or {}, gradient=gradient, option=option
            )

        def judged(target="", **described):
            on = parse_target(target or f"{trials.subject.function.framework}:cpu:eager")
            return trials.run(case_of(call(**described)), on)

        return SimpleNamespace(trials=trials, subject=trials.subject, call=call, judged=judged)

    with started(WorkerOptions()) as workers:
        yield trials_of
