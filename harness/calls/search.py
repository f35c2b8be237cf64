"""The search of `check` on one target: a draw, the calls that vary it, and what they add to the run's record."""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterator
from random import Random

from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.calls.errors import NEEDS_A_GPU, NEEDS_THE_CPU, NO_GRADIENTS, UNTRACEABLE
from harness.calls.triage import Triage
from harness.calls.variations import Variations, guarded
from harness.calls.verdict import Judged
from harness.calls.words import parameters
from oracles.function_case import FunctionCall, FunctionCase, case_of
from reports.escaping import one_line
from reports.run import TargetRun
from strategies.batches import examples
from strategies.calls import Wish, along, halved, nearest, wishes

_BATCH = 20
_CLIMBS = 3
_VARIATIONS, _VARIATIONS_COMPILED = 6, 2
_SETS_OF_DATA = 3  # where a compilation has been paid for
# Draws in a row on which nothing passed, after which more would teach nothing.
_MOST_FRUITLESS, _MOST_FRUITLESS_COMPILED = 60, 4
_TRIES_FOR_GRADIENTS = 6
_REMEMBERED_CALLS = 32
_ALWAYS_VARIED = 20  # calls; after them, a draw that has turned out too dear is left
_MERELY_SLOW = 0.02  # of the timeout; a call that takes this long at half the sizes was not stuck


class Search:
    def __init__(
        self, triage: Triage, target: Target, record: TargetRun, seed: int, is_over: Callable[["Search"], bool]
    ) -> None:
        self.triage, self.trials, self.target, self.record, self.is_over = (
            triage,
            triage.trials,
            target,
            record,
            is_over,
        )
        self.subject, self.is_compiled = triage.trials.subject, mode_of(target).compiled
        self.variations = Variations(self.subject, target, Random(f"{seed} {target}"))
        self.options = mode_of(target).options if self.subject.is_its_own_reference else ()
        self.unjudged_options = list(self.options)
        self.remarks: set[str] = set()
        self.open_values: dict[str, bool] = {}  # whether each has been nearly all open in every call
        self.largest: dict[str, int] = {}  # of each size, in a call with a verdict
        self.passed_choices: set[tuple[str, str]] = set()
        self.differentiated_dtypes: set[str] = set()
        self.gradients = Counter[bool]()  # draws, by whether gradients could be checked
        self._wishes, self._fruitless = self._drawn(seed), 0
        self._dtypes = self.subject.choices.get("dtype", [""])
        self._calls: list[FunctionCall] = []  # of the open case
        self._drawn_before: list[FunctionCall] = []

    def _drawn(self, seed: int) -> Iterator[Wish]:
        strategy = wishes(self.subject.sizes, self.subject.choices)
        firsts = itertools.count()
        # After the first draw, each size in turn grows as fast as it can. Chance alone would leave one small for long.
        climbing = [] if self.subject.is_its_own_reference else [*self.subject.sizes] * _CLIMBS
        for number in itertools.count():
            drawn = examples(strategy, f"{seed} {self.target} {number}", _BATCH)
            for wish, place in zip(drawn[1:] or drawn, firsts, strict=False):
                sizes = {
                    name: max(size, nearest(5 + turn, self.subject.sizes[name])) if place < 3 else size
                    for turn, (name, size) in enumerate(wish.call.sizes.items())
                }
                wish = wish._replace(call=wish.call.but(sizes=sizes))
                yield along(climbing[place - 1], wish, self.subject.sizes) if 0 < place <= len(climbing) else wish

    def _next_call(self) -> FunctionCall:
        """Each choice comes in the first draws, which may be all that a slow target has time for."""
        wish, place = next(self._wishes), len(self._drawn_before)
        early = {name: texts[place] for name, texts in self.subject.choices.items() if place < len(texts)}
        # Once each dtype has had the compiler's defaults, its options get half of the draws, in the first dtype first.
        turn, turns = place - len(self._dtypes), [*self.options, *[""] * len(self.options)]
        option = turns[turn % len(turns)] if turns and turn >= 0 else ""
        if option and turn < len(self.options) and "dtype" in self.subject.choices:
            early["dtype"] = self._dtypes[0]
        call = wish.call.but(choices=wish.call.choices | early, option=option)
        return self.triage.costs.lowered(wish._replace(call=call))

    @property
    def is_fruitless(self) -> bool:
        most = _MOST_FRUITLESS_COMPILED if self.is_compiled and self.subject.is_its_own_reference else _MOST_FRUITLESS
        return self._fruitless >= most and len(self._drawn_before) >= len(self._dtypes) + len(self.options)

    def _count(self, call: FunctionCall, judged: Judged) -> None:
        record = self.record
        record.executions += 1
        self.triage.costs.learn(call, judged)
        if judged.refusal:
            reason = one_line(judged.refusal, 240)
            record.unsupported, record.limits[reason] = record.unsupported + 1, record.limits.get(reason, 0) + 1
            return
        record.programs += 1
        self.largest = {name: max(size, self.largest.get(name, size)) for name, size in call.sizes.items()}
        self.passed_choices.update(call.choices.items())
        self.unjudged_options = [each for each in self.unjudged_options if each != call.option]
        if call.differentiates and (judged.wrong or judged.facts.get("outputs")):
            self.differentiated_dtypes.add(call.choices.get("dtype", ""))
        if judged.passed:
            self._fruitless = 0
            self.remarks |= judged.remarks
            self.open_values = self.open_values | {
                name: each and self.open_values.get(name, True) for name, each in judged.open_values.items()
            }
            record.elements += judged.elements
            record.open_elements += judged.open_elements
            record.nearest_to_bound = max(record.nearest_to_bound, round(judged.nearest_to_bound, 3))

    def _was_slow(self, call: FunctionCall) -> bool:
        """Whether a call that ran out of time was only too large."""
        half = call.but(
            sizes={name: nearest(halved(size), self.subject.sizes[name]) for name, size in call.sizes.items()}
        )
        timeout = self.trials.workers.pool.options.timeout(self.target)
        if half == call or (smaller := self.trials.run(case_of(half), self.target)).wrong:
            return False
        self.triage.costs.learn(call, Judged(seconds=timeout))
        return smaller.own_seconds > _MERELY_SLOW * timeout

    def _judge(self, call: FunctionCall) -> Judged:
        if not self.is_compiled:
            self._calls.clear()
        self._calls.append(call)
        case, judged = case_of(*self._calls), self.trials.judge(call, self.target)
        if judged.wrong and judged.wrong.kind == "hang" and self._was_slow(call):
            judged = Judged(refusal=f"it is too slow for {parameters(call)}")
            self._calls.clear()
        self._count(call, judged)
        if judged.wrong:
            began, self._calls = time.monotonic(), []
            self.trials.end_case()
            self.triage.take(case, self.target, judged, self.variations, self._most_like(call))
            self.record.triage_seconds += time.monotonic() - began
        return judged

    def _most_like(self, call: FunctionCall) -> list[FunctionCall]:
        """The earlier draws that are likeliest to have left something in a cache that this call then used."""

        def likeness(other: FunctionCall) -> int:
            return len(call.sizes.items() & other.sizes.items())

        alike = sorted(self._drawn_before[:-1], key=likeness, reverse=True)[:_REMEMBERED_CALLS]
        return [] if self.is_compiled else sorted(alike, key=self._drawn_before.index)

    def _has_gradients(self, call: FunctionCall) -> bool:
        """It is asked again now and then, since the answer may depend on a choice."""
        if not self.variations.gradients() or (
            not self.gradients[True] and self.gradients[False] >= _TRIES_FOR_GRADIENTS and call.seed % 10
        ):
            return False
        judged = self._judge(call.but(gradient="dense"))
        if not judged.wrong:
            self.gradients[judged.passed and bool(judged.facts.get("outputs"))] += 1
        return judged.passed and bool(judged.facts.get("outputs"))

    def _planned(self, call: FunctionCall) -> Iterator[FunctionCall]:
        """Each passes, or is refused, before the next is asked for."""
        given = self.trials.made(call).content
        has_gradients = self._has_gradients(call)
        if self.is_compiled or not self.variations.has_views:
            again = call.but(gradient="dense" if has_gradients else "")
            yield from (again.but(seed=call.seed + more) for more in range(1, _SETS_OF_DATA))
        if self.is_compiled and len(self._drawn_before) < len(self._dtypes):
            return  # each of the rest costs a compilation, and a dtype has had none yet
        if has_gradients and self.variations.has_guards:
            yield guarded(call.but(gradient="dense"), given, "framed")
        if self.is_compiled and self.subject.sizes:
            other = self.triage.costs.lowered(next(self._wishes))
            yield again.but(sizes=other.sizes, seed=other.seed)
        yield from self.variations.of(
            call, given, _VARIATIONS_COMPILED if self.is_compiled else _VARIATIONS, has_gradients
        )

    def draw(self) -> None:
        """One more draw, unless the run is over meanwhile."""
        call, began, triage_before = self._next_call(), time.monotonic(), self.record.triage_seconds
        self._fruitless += 1
        self._drawn_before.append(call)
        self._calls.clear()
        try:
            made = self.trials.made(call)
            if made.unsupported:
                self.triage.costs.skipped()
            # A frame comes first, since without one a stray write corrupts the worker.
            is_framed = self.variations.has_guards and not made.unsupported
            if is_framed and self._judge(guarded(call, made.content, "framed")).wrong:
                return
            if not self._judge(call).passed or self.is_over(self):
                return
            for varied in self._planned(call):
                if self.is_over(self):
                    break
                if (
                    self._judge(varied).own_seconds > 2 * self.triage.costs.dearest_seconds
                    and not self.is_compiled
                    and self.record.programs > _ALWAYS_VARIED
                ):
                    break
        finally:
            self.trials.end_case()
            self.record.explore_seconds += time.monotonic() - began - (self.record.triage_seconds - triage_before)

    def replay(self, case: FunctionCase) -> None:
        self._count(case.last, judged := self.trials.run(case, self.target))
        if judged.wrong:
            self.triage.take(case, self.target, judged, self.variations)

    @property
    def share(self) -> float:
        """Of the time, against other targets."""
        return mode_of(self.target).effort.share

    def why_no_verdict(self) -> str:
        return max(self.record.limits, key=self.record.limits.__getitem__, default="the run ended first")

    @property
    def cannot_run(self) -> bool:
        return (
            not self.record.programs
            and self.record.unsupported > 1
            and self.why_no_verdict().startswith((UNTRACEABLE, NEEDS_A_GPU, NEEDS_THE_CPU))
        )

    @property
    def gradient_refusal(self) -> str:
        return next((reason for reason in self.record.limits if NO_GRADIENTS[3:] in reason), "")
