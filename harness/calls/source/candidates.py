"""A `Program` as a function and a maker in a module of their own, which `Trials` judges as it does a user's."""

import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.backends.backend import Switch
from harness.backends.site import Target
from harness.calls.source.inputs import input_lines
from harness.calls.source.program import Program
from harness.calls.source.text import FUNCTION, Text, import_lines, indented, needs_of
from harness.calls.trials import Given, Trials
from harness.calls.verdict import Judged
from harness.calls.workers import UsersCodeError
from harness.worker.own_code import Imported
from oracles.dtypes import Array
from oracles.function_case import FunctionCall, FunctionCase, case_of


class Candidate(NamedTuple):
    text: Text
    trials: Trials
    case: FunctionCase

    @property
    def name(self) -> str:
        return self.trials.subject.function.imported.module

    @property
    def given(self) -> Given:
        return self.trials.made(self.case.last).content

    def judged(self, target: Target, switch: Switch | None = None, quickly: bool = False) -> Judged:
        try:
            return self.trials.run(self.case, target, switch, quickly=quickly)
        except UsersCodeError as error:  # an edit has made it invalid
            return Judged(refusal=str(error).strip().rpartition("\n")[2])


def _saved(scratch: Path, values: Array) -> str:
    """A model's weights would take longer to parse than to compile."""
    digest = hashlib.blake2b(values.tobytes() + ascii((values.shape, values.dtype)).encode(), digest_size=12)
    if not (file := scratch / f"{digest.hexdigest()}.npy").exists():
        np.save(file, values)
    return f"np.load({str(file)!r})"


def _module(text: Text, folder: str, scratch: Path) -> str:
    program, maker, saved = text.program, [], partial(_saved, scratch)
    for call in range(len(program.gradients)):
        made = [*input_lines(text, program.arguments, call, bulky=saved), f"return [{', '.join(text.arguments)}]"]
        maker += [f"if call == {call}:", *indented(made)]
    needs = needs_of(program).values()
    # A custom operator must not be registered twice, so here it is the user's own.
    opening = [line for each in needs for line in each.get("imports", ())]
    for module, name in (each["home"] for each in needs if "home" in each):
        opening += [f"sys.path += [{folder!r}] * ({folder!r} not in sys.path)", f"from {module} import {name}"]
    parts = [*opening, *input_lines(text, program.constants, -1, bulky=saved), text.function()]
    code = "\n".join([*parts, "def inputs(call, dtype=None):", *indented(maker)])
    return "\n".join([*import_lines(code), code, ""])


def candidate(program: Program, trials: Trials, like: FunctionCall) -> Candidate:
    """`trials` are those of the user's function, and `like` is its call."""
    text, subject = Text(program), trials.subject
    (folder := trials.referee.pool.scratch / "candidates").mkdir(exist_ok=True)
    source = _module(text, subject.function.imported.folder, folder)
    name = f"reduced_{hashlib.sha256(ascii((source, program.gradients)).encode()).hexdigest()[:16]}"
    (folder / f"{name}.py").write_text(source, encoding="utf-8")
    function = subject.function._replace(imported=Imported(name, FUNCTION, str(folder)))
    # With float64, JAX's workers switch 64 bits on.
    choices = {key: choice for key, choice in like.choices.items() if (key, choice) == ("dtype", "float64")}
    small = replace(
        subject,
        function=function,
        reference=function,
        maker=function._replace(imported=Imported(name, "inputs", str(folder))),
        argument_names=tuple(text.arguments),
        sizes={"call": range(len(program.gradients))},
        choices={key: [choice] for key, choice in choices.items()},
    )
    plain = FunctionCall(choices=choices, option=like.option)
    calls = (plain.but(sizes={"call": at}, gradient=each) for at, each in enumerate(program.gradients))
    return Candidate(text, Trials(small, trials.workers, trials.referee), case_of(*calls))
