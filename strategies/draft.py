"""A drawn program, and the expansion of its seed into calls."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle
from random import Random

import numpy as np

from oracles.case import Call, Case, View
from oracles.errors import InvalidCaseError
from oracles.program import Program
from oracles.reference import Expectation, expectation
from oracles.rewrite import resized_shape
from oracles.validate import Typing, validate
from strategies.data import VALUES, Role, Sampler, Style
from strategies.features import Features
from strategies.layouts import choose_views, laid_out

_STYLES: tuple[Style, ...] = ("distinct", "small", "real", "small")
_WITH_SPECIAL: tuple[Style, ...] = ("distinct", "nan", "real", "infinite", "small", "nan", "small", "nan", "real")
_ONE_SPECIAL_INPUT = 0.7  # the share of the data sets with special values that have them in one input only
HELD_CALLS = 5
# The reference loops over lanes. Where that would take longer than the framework does, lanes repeat.
_MANY_EVALUATIONS = 100
_SHORT_PERIOD = 13
_MANY_ELEMENTS = 20_000  # past this, a further data set is no longer cheap


@dataclass(frozen=True)
class Draft:
    program: Program
    roles: dict[str, Role] = field(repr=False)
    features: Features = field(repr=False)
    seed: int

    @cached_property
    def blank(self) -> Case:
        """The case before it has any calls."""
        return Case(self.program, (), self.features.settings)

    @cached_property
    def steering(self) -> list[str]:
        """The inputs that decide a size or a slice's start: masks that select, and scalar indices."""
        return [
            name
            for name, type_ in self.program.inputs.items()
            if self.roles[name] is not VALUES and (type_.trues is not None or not type_.shape)
        ]

    def _resized(self, rng: Random) -> list[Program]:
        """The program with one size changed, or nothing if its steps fix every size.

        A compiler meets a second size, one past a vector's width, and at the end the first again.
        """
        sizes = [size for type_ in self.program.inputs.values() for size in (*type_.shape[:1], *type_.shape) if size]
        for size in dict.fromkeys(rng.sample(sizes, min(len(sizes), 5))):
            variants = [
                self.program.replace(
                    inputs={
                        name: type_._replace(shape=resized_shape(type_.shape, {size: size + more}))
                        for name, type_ in self.program.inputs.items()
                    }
                )
                for more in (1, rng.choice((4, 4, 7, 15)))
            ]
            try:
                if all(validate(variant).elements <= _MANY_ELEMENTS for variant in variants):
                    return [*variants, self.program]
            except InvalidCaseError:
                continue
        return []

    def _calls(self, count: int, typing: Typing, layouts: bool, held: list[str]) -> list[Call]:
        period = [_SHORT_PERIOD] * (typing.evaluations > _MANY_EVALUATIONS)
        features, rng, bulk = self.features, Random(self.seed), np.random.default_rng(self.seed)
        free = [name for name in self.program.inputs if self.roles[name] is VALUES]
        views = choose_views(rng, self.program, free, typing.memory) if layouts and features.layouts else {}
        stages: list[tuple[Program, dict[str, View]]] = [(self.program, views)]
        if layouts and features.later_calls == "layout":
            stages.insert(
                0, (self.program, choose_views(rng, self.program, free, typing.memory) if rng.random() < 0.4 else {})
            )
        elif features.later_calls == "size":
            stages += [(variant, {}) for variant in self._resized(rng)]
        styles = _WITH_SPECIAL if features.special_values else _STYLES
        calls: list[Call] = []
        in_turn = cycle(rng.sample(free, len(free)))
        for number in range(count):
            program, views = stages[number * len(stages) // count]
            sampler = Sampler(bulk, styles[number % len(styles)], *period)
            samplers = dict.fromkeys(program.inputs, sampler)
            # NaN in every input would make most results NaN, and hide where one leaks or is lost.
            if sampler.style in ("nan", "infinite") and free and rng.random() < _ONE_SPECIAL_INPUT:
                samplers = dict.fromkeys(program.inputs, sampler._replace(style="small")) | {next(in_turn): sampler}
            arrays = {
                name: np.asarray(self.roles[name].sample(samplers[name], type_.dtype, (), type_.shape))
                for name, type_ in program.inputs.items()
            }
            if number % HELD_CALLS:
                before = {name: calls[-1].array(name) for name in held}
                arrays |= {name: array for name, array in before.items() if array.shape == arrays[name].shape}
            calls.append(laid_out(arrays, views))
        return calls

    def with_zeros(self) -> Case:
        """Enough for writing its source, and far cheaper than real data."""
        zeros = {name: np.broadcast_to(False, type_.shape) for name, type_ in self.program.inputs.items()}
        return self.blank.with_calls([Call({**zeros})])

    def expand(
        self, data_sets: int, *, layouts: bool = True, hold_steering: bool = False
    ) -> tuple[Case, list[Expectation]] | None:
        """The case, with what each call must give. Data that the reference gives no meaning to is left out.

        Without `layouts`, which a framework with no views would not see, every input is contiguous.
        With `hold_steering`, those inputs keep their values for several calls.
        """
        blank = self.blank
        if blank.typing.elements > _MANY_ELEMENTS:
            data_sets = min(data_sets, 2)
        calls, expected = [], []
        for call in self._calls(data_sets, blank.typing, layouts, self.steering if hold_steering else []):
            try:
                expected.append(expectation(blank, call))
            except InvalidCaseError:
                continue
            calls.append(call)
        if not calls or blank.program_for(calls[0]) is not self.program:
            return None
        return blank.with_calls(calls), expected
