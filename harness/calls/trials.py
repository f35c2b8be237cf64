"""Run a case: make its inputs, call the function on a target, and judge that by the reference."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.backends.backend import NO_EFFECT, SELF_CHECK, Switch
from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.calls.errors import NEEDS_THE_CPU, declines, judged_error, needs_the_cpu, why_not_compiled
from harness.calls.subject import Code, Subject
from harness.calls.verdict import Comparison, Judged, detached
from harness.calls.words import circumstances, variation
from harness.calls.workers import Answer, Renewed, UsersCodeError, Workers, eager_target, place_of, source_for
from harness.worker.inside.side import GUARDS
from harness.worker.pool import UnavailableError
from oracles.function_case import NEW_TENSORS, FunctionCall, FunctionCase

Given = dict[str, Any]  # what the maker made, as `inside/requests.py` has it
Edit = Callable[[Given], Given]

# Shaken runs only ever widen a bound, so a result that passes after a few needs no more. These are the totals.
_RUNS = (4, 16, 64)
_BEYOND_ROUNDING = 300.0  # times its bound; further runs will not bring such an error within it
_NEAR = 0.7  # of its bound; a report should not call an error nearer to it than more runs would
_SHAKING_SECONDS = 30.0
_KEPT = 3  # inputs, and expectations
_MOST_ELEMENTS = 2**24


def _remember(kept: dict[Any, Any], key: object, value: Any) -> None:
    kept[key] = value
    for old in list(kept)[:-_KEPT]:
        del kept[old]


def _narrowed(given: Given) -> Given:
    """JAX would round them, and the other side must start from the same values."""
    narrow = {"float64": "float32", "complex128": "complex64"}
    for held in (*given["tensors"].values(), *given["buffers"].values()):
        if dtype := narrow.get(held["dtype"]):
            held.update(dtype=dtype, values=held["values"].astype(dtype))
    return given


def fits(layout: str, path: str, given: Given) -> bool:
    """Whether an argument can be laid out so, and is then other than it was."""
    if path == NEW_TENSORS:
        return layout in GUARDS
    if not (held := given["tensors"].get(path)) or not held["values"].size:
        return False
    shape = held["values"].shape
    if layout in GUARDS or held.get("pinned"):
        return layout in GUARDS
    earlier = list(given["tensors"].values())[: list(given["tensors"]).index(path)]
    return {
        "transposed": len(shape) > 1 and min(shape[-2:]) > 1,
        "permuted": len(shape) > 2 and min(shape[-3:-1]) > 1,
        "stepped": bool(shape) and shape[-1] > 1,
        "padded": math.prod(shape[:-1]) > 1,
        "offset": True,
        "far": len(shape) > 1 and 2 < shape[0] <= 2**14,  # each row takes a page, and a page table
        "shared": any((each["values"].shape, each["dtype"]) == (shape, held["dtype"]) for each in earlier),
    }[layout]


@dataclass
class _Expectation:
    answer: Answer
    stages: int = 1  # of `_RUNS`


@dataclass
class Trials:
    subject: Subject
    workers: Workers
    referee: Workers  # those that run the maker and the reference; in a comparison, the old build's
    patience: float = math.inf  # seconds for the reference, where that is less than the timeout
    _made: dict[object, Answer] = field(default_factory=dict)
    _expected: dict[object, _Expectation] = field(default_factory=dict)
    _serials: Iterator[int] = field(default_factory=itertools.count)
    _open: tuple[Target, Switch | None] | None = None  # the case that a worker is in the middle of

    def made(self, call: FunctionCall) -> Answer:
        """With `unsupported`, if the maker skips these sizes."""
        key = repr((call.sizes, call.choices, call.seed))
        if key not in self._made:
            answer = self.referee.make(self.subject, call.sizes, call.choices, call.seed)
            if answer.failure and declines(answer.failure):
                answer = Answer({"unsupported": f"the maker skips these sizes: {answer.failure.summary}"})
            elif answer.stage == "sending":
                raise answer.blamed(f"{self.subject.maker.imported} made an argument that cannot be pickled, and that")
            elif answer.failure:
                raise answer.blamed(f"the maker {self.subject.maker.imported}", circumstances(call))
            elif any(
                held["values"].size > _MOST_ELEMENTS
                for part in ("tensors", "buffers")
                for held in answer.content.get(part, {}).values()
            ):
                answer = Answer({"unsupported": f"an argument has over {_MOST_ELEMENTS:,} elements"})
            elif not (answer.unsupported or self.subject.has_64_bits or call.choices.get("dtype") == "float64"):
                _narrowed(answer.content)
            # A maker with a generator of its own gives other data for the same key, which needs another expectation.
            answer.content["serial"] = next(self._serials)
            _remember(self._made, key, answer)
        return self._made[key]

    def how(self, code: Code, call: FunctionCall, **more: Any) -> dict[str, Any]:
        own = self.subject.is_its_own_reference
        return {
            "name": code.dotted,
            "dtype": call.choices.get("dtype", ""),
            "gradient": call.gradient,
            "layouts": call.layouts,
            "new_tensors": call.layouts.get(NEW_TENSORS, ""),
            "with_weights": own,
        } | more

    def _ask_reference(self, call: FunctionCall, given: Given, outputs: list[str] | None, stage: int) -> Answer:
        code, own = self.subject.reference, self.subject.is_its_own_reference
        # Another function's reference is given the maker's own layouts, so one expectation serves every variation.
        how = self.how(code, call if own else call.but(layouts={}), outputs=outputs)
        runs = ((0, *_RUNS)[stage] + 1, _RUNS[stage] + 1)
        arguments = {
            "reference": place_of(code.imported),
            "framework": code.framework,
            "given": given,
            "how": how,
            "runs": runs,
            "seconds": _SHAKING_SECONDS,
        }
        seconds = min(self.patience, self.referee.pool.options.timeouts[1] + _SHAKING_SECONDS)
        answer = self.referee.ask("expect", code, arguments, seconds)
        if answer.failure and answer.failure.kind == "crash":  # the function may have corrupted their worker
            answer = self.referee.ask("expect", code, arguments, seconds)
        if answer.content.get("unsteady"):
            raise UsersCodeError(_unsteady(code, call))
        return answer

    def expected(self, call: FunctionCall, given: Given, outputs: list[str] | None = None, stages: int = 1) -> Answer:
        own = self.subject.is_its_own_reference
        if not own and call.gradient != "broadcast":
            call = call.but(gradient="dense" if call.differentiates else "")
        key = repr((call if own else call.but(layouts={}), outputs, given["serial"], given.get("edited")))
        if key not in self._expected:
            _remember(self._expected, key, _Expectation(self._ask_reference(call, given, outputs, 0)))
        kept = self._expected[key]
        while kept.stages < stages and "spread" in kept.answer.content:
            more = self._ask_reference(call, given, outputs, kept.stages).content.get("spread", {})
            kept.stages += 1
            for part, spreads in kept.answer.content["spread"].items():
                spreads.update(
                    {path: np.maximum(so_far, more.get(part, {}).get(path, so_far)) for path, so_far in spreads.items()}
                )
        return kept.answer

    def observe(
        self,
        call: FunctionCall,
        given: Given,
        target: Target,
        switch: Switch | None = None,
        seed: int = 0,
        **more: Any,
    ) -> Answer:
        """The first call since `end_case` starts a case."""
        code, renewed = self.subject.function, self._renewal(switch)
        arguments = {"function": place_of(code.imported), "framework": code.framework, "given": given, "seed": seed}
        arguments |= {
            "how": self.how(code, call, device=target.device, **more),
            "source": source_for(target, switch, call.option),
        }
        self._open = target, switch
        answer = self.workers.ask(
            "observe", code, arguments, self.workers.pool.time_for(target), target, switch, renewed
        )
        if answer.failure and SELF_CHECK in answer.failure.summary:
            raise UnavailableError(f"it did not run as asked: {answer.failure.summary.partition(SELF_CHECK)[2]}")
        if answer.failure and (answer.failure.kind != "exception" or answer.failure.is_fatal):
            self._open = None
        return answer

    def _renewal(self, switch: Switch | None) -> Renewed:
        return "never" if self._open else "always" if switch and switch.own_process else "if grown"

    def end_case(self) -> None:
        if self._open:
            (target, switch), self._open = self._open, None
            seconds = self.workers.pool.options.timeouts[1]
            self.workers.ask("end_case", self.subject.function, {}, seconds, target, switch)
            if switch and switch.own_process:
                self.workers.pool.renew(target)

    def judge(
        self,
        call: FunctionCall,
        target: Target,
        switch: Switch | None = None,
        edit: Edit | None = None,
        quickly: bool = False,
    ) -> Judged:
        """The next call of the open case. `quickly` is for experiments, whose last result is judged again."""
        if (made := self.made(call)).unsupported:
            return Judged(refusal=made.unsupported)
        given = edit(made.content) if edit else made.content
        if not all(fits(layout, path, given) for path, layout in call.layouts.items()):
            return Judged(refusal="its arguments cannot be laid out so")
        own, derived = self.subject.is_its_own_reference, None
        if own and (refused := self._without_expectation(call, self.expected(call, given), edit)):
            return refused
        if call.differentiates and not own:
            derived = self.expected(call, given).facts.get("outputs") or None

        def tried(shielded: bool = False) -> tuple[Answer, Judged]:
            seen = self.observe(call, given, target, switch, outputs=derived, shielded=shielded)
            return seen, self._judged(call, given, target, seen, edit, quickly)

        seen, judged = tried()
        is_guarded = any(layout.startswith(("far", "fenced")) for layout in call.layouts.values())
        # torch's own operators overflow too, and some read past an end into memory that is normally there.
        if (
            judged.wrong
            and is_guarded
            and not quickly
            and all(tried(each)[1].passed == each for each in (True, False) * 2)
        ):
            judged = Judged(refusal=f"with {variation(call)}, one of torch's own operators fails")
        if judged.passed and derived and seen.facts.get("outputs"):
            judged.remarks |= {f"`{path}` has no gradient" for path in derived if path not in seen.facts["outputs"]}
        if judged.passed and derived and any(held["marked"] for held in given["tensors"].values()):
            judged.wrong = next((detached(path) for path in derived if path not in seen.facts["outputs"]), None)
        judged.facts, judged.own_seconds = seen.facts, seen.seconds
        judged.seconds += 0.0 if mode_of(target).compiled and own else seen.seconds
        judged.size = max(judged.size, sum(held["values"].size for held in given["tensors"].values()))
        return judged

    def _without_expectation(self, call: FunctionCall, expected: Answer, edit: Edit | None) -> Judged | None:
        own = self.subject.is_its_own_reference
        if expected.failure and not (edit or call.gradient or (own and call.layouts)):
            role = "in eager mode," if own else "the reference"
            raise expected.blamed(f"{role} {self.subject.reference.imported}", circumstances(call))
        if expected.failure:
            what = "has no gradients" if call.differentiates else "fails"
            return Judged(
                refusal=f"{'in eager mode it' if own else 'the reference'} {what}: {expected.failure.summary}"
            )
        return Judged(refusal=expected.unsupported) if expected.unsupported else None

    def _without_a_gpu_form(self, call: FunctionCall, given: Given, target: Target, seen: Answer) -> Judged | None:
        """A compiler that mixes up devices has a bug, so eager mode decides."""
        if target.device != "gpu":
            return None
        if mode_of(target).compiled:
            self.end_case()
            seen = self.observe(call, given, eager_target(target.framework)._replace(device="gpu"))
            self.end_case()
        if seen.failure and needs_the_cpu(seen.failure):
            return Judged(refusal=f"{NEEDS_THE_CPU}: {seen.failure.summary}")
        return None

    def _judged(
        self, call: FunctionCall, given: Given, target: Target, seen: Answer, edit: Edit | None, quickly: bool
    ) -> Judged:
        own = self.subject.is_its_own_reference
        if seen.unsupported:
            return Judged(refusal=seen.unsupported)
        if seen.failure and NO_EFFECT in seen.failure.summary:
            return Judged(refusal=seen.failure.summary)
        if seen.failure:
            # Inputs on which the reference fails too are no test of the function.
            plain = call if own else call.but(gradient="")
            return (
                self._without_expectation(plain, self.expected(plain, given), edit)
                or self._without_a_gpu_form(call, given, target, seen)
                or judged_error(self.subject, call, given, target, seen)
            )
        if reason := why_not_compiled(seen.facts):
            return Judged(refusal=reason)
        outputs = seen.facts.get("outputs") if call.differentiates and not own else None
        if outputs == []:
            call, outputs = call.but(gradient=""), None
        elif outputs and outputs == self.expected(call, given).facts.get("outputs"):
            outputs = None
        if refused := self._without_expectation(call, first := self.expected(call, given, outputs), edit):
            return refused
        for stages in range(1, len(_RUNS) + (not quickly)):
            expected = self.expected(call, given, outputs, stages).content
            judged = Judged(facts=seen.facts, seconds=first.seconds, size=expected["largest_size"])
            comparison = Comparison(self.subject, call, given, seen.content["values"], expected, judged)
            wrongs = comparison.wrongs(mode_of(target).keeps_aliases)
            judged.wrong, judged.further = next(iter(wrongs), None), wrongs[1:]
            is_plain = not any(each.elements for each in wrongs)
            if judged.wrong and (is_plain or (quickly and judged.wrong.excess > _BEYOND_ROUNDING)):
                break
            if not judged.wrong and (quickly or stages > 1 or judged.nearest_to_bound < _NEAR):
                break
        judged.remarks |= _remarks(seen.facts, expected)
        judged.remarks |= {f"{each}, holds tensors that were not varied or compared" for each in given["opaque"]}
        return judged

    def run(
        self,
        case: FunctionCase,
        target: Target,
        switch: Switch | None = None,
        edit: Edit | None = None,
        quickly: bool = False,
    ) -> Judged:
        """A whole case, by itself."""
        if not all(map(self.subject.takes, case.function_calls)):
            return Judged(refusal="the maker no longer takes the parameters of this case")
        self.end_case()
        try:
            for call in case.earlier:
                made = self.made(call)
                if not made.unsupported and all(
                    fits(layout, path, made.content) for path, layout in call.layouts.items()
                ):
                    self.observe(call, made.content, target, switch)
            return self.judge(case.last, target, switch, edit, quickly)
        finally:
            self.end_case()

    def require_steady(self, call: FunctionCall, target: Target) -> None:
        """A function whose result follows the seed is not wrong for that. One that varies by itself is flaky."""
        given, target = self.made(call).content, target if target.device == "gpu" else eager_target(target.framework)
        self.end_case()

        def seeded() -> list[Any]:
            return [self.observe(call, given, target, seed=seed).content.get("values") for seed in range(3)]

        first, *others = seen = seeded()
        # Atomic additions give one of a few results, which may fall in with the seeds once or twice.
        follows = not all(_is_same(first, other) for other in others) and all(
            all(map(_is_same, seen, seeded())) for _ in range(4)
        )
        self.end_case()
        if follows:
            raise UsersCodeError(_unsteady(self.subject.function, call))


def _is_same(one: Any, other: Any) -> bool:
    if not (one and other):
        return True
    return all(
        np.array_equal(x, other[part].get(path, ("", 0))[1], equal_nan=True)
        for part in one
        for path, (_, x) in one[part].items()
    )


def _unsteady(code: Code, call: FunctionCall) -> str:
    return (
        f"{code.imported} gives other results each time{circumstances(call)}, so it cannot be judged. It draws random "
        "numbers, keeps state or returns unwritten memory. Switch dropout off, as `.eval()` does, or have the maker "
        "draw the random numbers and pass them in"
    )


def _remarks(facts: Mapping[str, Any], expected: Mapping[str, Any]) -> set[str]:
    remarks = {f"{each}, is no tensor, and was not compared" for each in facts.get("opaque", ())}
    remarks |= {f"part of it runs eagerly, at a graph break: {reason}" for reason in facts.get("graph_breaks", ())}
    if constants := facts.get("constants"):
        named = f"`{constants[0]}`" + f" and {len(constants) - 1} more" * (len(constants) > 1)
        remarks.add(
            f"an array that it does not take as an argument keeps its dtype and gets no gradient: {named}. "
            "Have the maker return any that are weights"
        )
    if not expected.get("unreached", "NotImplementedError").startswith("NotImplementedError"):
        remarks.add(
            f"its bounds come from shaking only the inputs, since a shaken run raised {expected['unreached'][:200]}"
        )
    return remarks
