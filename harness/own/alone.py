"""The user's function outside its program: on the arguments that one call gives it, with no transform around it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from harness.own.rewrite import rewritten
from harness.own.trial import Trial, is_same
from oracles.caps import MAX_CALLS
from oracles.case import Call, Case, View
from oracles.dtypes import FLOATS, Array, stored
from oracles.ops.base import Op
from oracles.ops.glue import Broadcast, Constant
from oracles.ops.transform import Body, Derivative, Vjp
from oracles.program import Program, walk
from oracles.reference import Estimate, expectation
from oracles.rewrite import pruned
from oracles.verdict import Mismatch

# A further run, in which each call of the function is preceded by one that is watched.
_WATCHED = """
import sys


def watched(function, in_place):
    def watch(frame, event, argument):
        if frame.f_code.co_filename.endswith({rule_file!r}):
            notes.add("rule")

    def call(*args, **named):
        before = sys.getprofile()
        sys.setprofile(watch)
        try:
            notes.add("derivative" if has_derivative(function, args, named, in_place) else "constant")
        finally:
            sys.setprofile(before)
        return function(*args, **named)

    return call
"""


def _given(name: str) -> str:
    return f"{name}_given"


class Alone:
    """Only the steps on which `found` depends are taken, so one output never speaks for another."""

    def __init__(self, trial: Trial, found: Mismatch) -> None:
        self.trial, self.call, case = trial, trial.case.calls[found.call], trial.case
        self.typing, program = case.typing_for(self.call), case.program
        if found.name:
            outputs = [found.name] if found.name in program.outputs else []
            program = pruned(program, self.typing.memory, outputs, () if outputs else list(program.inputs))
        needed = {step.out for step, _ in walk(program.steps)}
        self.placed = [(step, around) for step, around in walk(case.program.steps) if step.out in needed]

    @cached_property
    def _lanes(self) -> dict[int, list[Sequence[Estimate]]]:
        lanes: dict[int, list[Sequence[Estimate]]] = defaultdict(list)
        expectation(self.trial.case, self.call, lambda step, args, _: lanes[id(step)].append(args))
        return lanes

    def _with_its_views(self, step: Op) -> list[Op]:
        """The constants and views that it takes stay steps, since they decide the spelling and the strides."""
        steps, types = [step], self.typing.types
        for earlier, _ in reversed(self.placed):
            if any(earlier.out in later.args for later in steps) and earlier.out not in self.typing.memory.written:
                views = earlier.aliasing([types[arg] for arg in earlier.args]) == "view"
                if isinstance(earlier, Constant | Broadcast) or (views and not self.typing.memory.written):
                    steps.insert(0, earlier)
        return steps

    def _laid_out(self, name: str, value: Estimate) -> Array | View:
        """As the program's input that has these values, if there is one."""
        with np.errstate(over="ignore"):
            array, types = stored(value.value, value.dtype), self.typing.types
        views = {} if self.typing.memory.written else self.call.views()
        alike = (other for other in views if types[other] == types[name])
        same = (other for other in alike if np.array_equal(self.call.array(other), array, equal_nan=True))
        return next((views[other] for other in same), array)

    def _case_of(self, step: Op) -> Case | None:
        steps, framework = self._with_its_views(step), self.trial.target.framework
        made = {each.out for each in steps}
        calls: dict[bytes, Call] = {}
        for lane in range(len(self._lanes[id(step)])):
            values = {
                name: value
                for each in steps
                for name, value in zip(each.args, self._lanes[id(each)][lane], strict=True)
                if name not in made
            }
            inputs = {name: self._laid_out(name, value) for name, value in values.items()}
            buffers = {v.buffer: self.call.buffers[v.buffer] for v in inputs.values() if isinstance(v, View)}
            calls.setdefault(b"".join(value.value.tobytes() for value in values.values()), Call(inputs, buffers))
            if len(calls) == MAX_CALLS:
                break
        if not calls:
            return None
        spelled = step.replace(spelling={framework: self.trial.emitted.spelling_of[id(step)]})
        types = {name: self.typing.types[name] for name in inputs}
        program = Program(inputs=types, steps=(*steps[:-1], spelled), outputs=(step.out,) if step.out else ())
        return Case(program, tuple(calls.values()), self.trial.case.settings)

    @cached_property
    def _trials(self) -> list[tuple[Trial, bool]]:
        """For each step that calls one of the functions, with whether the program differentiates it."""
        trials = []
        for step, around in self.placed:
            case = self._case_of(step) if step.op in self.trial.hosts else None
            if trial := case and self.trial.eagerly(case):
                derived = any(isinstance(outer, Derivative) for outer in around)
                trials.append((trial, derived or bool(self.trial.variation and self.trial.variation.differentiates)))
        return trials

    @property
    def is_called(self) -> bool:
        """It is not in a vmap over no lanes."""
        return bool(self._trials)

    @property
    def is_differentiated(self) -> bool:
        return any(derived for _, derived in self._trials)

    def declining(self) -> Mismatch | None:
        return next((found for trial, _ in self._trials for found in trial.found if declines(trial, found)), None)

    @cached_property
    def is_wrong(self) -> bool:
        return any(not declines(trial, found) and _is_its_own(trial, found) for trial, found in self._found())

    def _found(self) -> Iterator[tuple[Trial, Mismatch]]:
        return ((trial, found) for trial, _ in self._trials for found in trial.found)

    @cached_property
    def has_a_wrong_gradient(self) -> bool:
        """In plain reverse mode, for any one of its arguments."""
        cases = (case for trial, derived in self._trials if derived for case in _gradients_of(trial.case))
        for trial in filter(None, map(self.trial.eagerly, cases)):
            for found in trial.found:
                if found.failure and found.kind == "exception":
                    raised = trial.raised(found.failure)
                    if raised.is_refusal or raised.on_purpose:
                        continue
                    if not (raised.in_a_rule or trial.framework.records_eagerly):
                        continue
                if _is_its_own(trial, found):
                    return True
        return False

    @cached_property
    def _watched(self) -> set[str]:
        probe = self.trial.framework.has_derivative
        watching = probe + _WATCHED.format(rule_file=self.trial.framework.custom_derivative_file)
        seen: set[str] = set()
        for trial, derived in self._trials:
            last = trial.case.program.steps[-1]
            if not (derived and probe and trial.case.typing.types[last.out or last.args[0]].dtype in FLOATS):
                continue
            source = rewritten(trial.source, trial.target, trial.own.called, wrapper="watched").source
            source = replace(
                source, prelude=source.prelude + watching, case=trial.case.with_calls(trial.case.calls[:1])
            )
            seen |= trial.pool.run(source, trial.target)[-1].notes
        return seen

    @property
    def has_no_derivative(self) -> bool:
        """Its result is connected to none of its arguments."""
        return "constant" in self._watched

    @property
    def defines_no_rule(self) -> bool:
        """The framework derives it from the operators that it calls."""
        return self._watched == {"derivative"}


def declines(trial: Trial, found: Mismatch) -> bool:
    raised = found.failure and trial.raised(found.failure)
    return bool(raised and (raised.on_purpose or raised.by_signature))


def _is_its_own(trial: Trial, found: Mismatch) -> bool:
    """Lanes run one after another here, so running out of time shows nothing."""
    return found.kind != "hang" and not any(is_same(found, rival) for rival in trial.rivals(found))


def _gradients_of(case: Case) -> Iterator[Case]:
    program, result = case.program, case.program.steps[-1].out
    if not result or (returned := case.typing.types[result]).dtype not in FLOATS:
        return
    cotangent = stored(np.arange(returned.size).reshape(returned.shape) % 3 + 1.0, returned.dtype)
    inputs = {_given(name): type_ for name, type_ in program.inputs.items()} | {"cotangent": returned}
    calls = tuple(
        Call({_given(name): given for name, given in call.inputs.items()} | {"cotangent": cotangent}, call.buffers)
        for call in case.calls
    )
    for name in (name for name, type_ in program.inputs.items() if type_.dtype == returned.dtype):
        params = (name, *(other for other in program.inputs if other != name))
        step = Vjp(
            out="gradient",
            args=(*map(_given, params), "cotangent"),
            body=Body(params=params, steps=program.steps, result=result),
            spelling={"torch": "autograd"},
        )
        yield Case(Program(inputs=inputs, steps=(step,), outputs=("gradient",)), calls, case.settings)
