"""Build a program by applying recipes to its values, one after another."""

from collections.abc import Mapping

from oracles.program import Program, walk
from oracles.rewrite import pruned
from oracles.tensor_type import TensorType
from strategies.builder import Builder, DoesNotFitError, Value
from strategies.choices import Choices
from strategies.draft import Draft
from strategies.features import Features
from strategies.recipe import Recipe

_RANK_WEIGHTS = {2: 38, 1: 22, 3: 26, 4: 8, 0: 3, 5: 3}


class Assembly:
    def __init__(self, choose: Choices, features: Features, ranks: Mapping[int, int] = _RANK_WEIGHTS) -> None:
        """It starts with one input, whose rank is drawn with the weights `ranks`."""
        self.build = build = Builder(choose, features)
        self._results: list[tuple[Value, bool]] = []  # each with whether it must be returned
        build.keep(build.argument(TensorType(choose.pick(features.dtypes), build.shape(choose.weighted(ranks)))))

    def operations(self) -> int:
        return sum(step.op != "constant" for step, _ in walk(self.build.steps))

    def add(self, recipe: Recipe, subject: Value, returned: bool = False) -> Value | None:
        """None if it does not fit. With `returned`, the result is an output even if a later step consumes it."""
        build = self.build
        steps, pool, index_pool, held = build.steps[:], build.pool[:], build.index_pool[:], build.held[:]
        try:
            result = build.keep(recipe(build, subject))
        except DoesNotFitError:
            build.steps, build.held = steps, held
            build.pool = [value for value in pool if value.name not in build.memory.stale]
            build.index_pool = [entry for entry in index_pool if entry[0].name not in build.memory.stale]
            return None
        self._results.append((result, returned))
        return result

    def _outputs(self) -> list[str]:
        build = self.build
        last_use = {name: number for number, step in enumerate(build.steps) for name in step.args if step.out}
        last_write = {step.args[0]: number for number, step in enumerate(build.steps) if not step.out}
        names = [
            value.name
            for value, returned in self._results
            # A result that a later step consumes is mostly left inside, where a compiler is free to fuse it.
            if returned or last_use.get(value.name, -1) <= last_write.get(value.name, -1)
        ]
        return [name for name in dict.fromkeys(names) if name not in build.inputs and name not in build.memory.stale]

    def draft(self) -> Draft | None:
        return finished(self.build, self._outputs())


def finished(build: Builder, outputs: list[str]) -> Draft | None:
    """None if nothing is left once the steps that no result depends on are gone."""
    seed = build.choose.below(256) << 16 | build.choose.below(256) << 8 | build.choose.below(256)
    whole = Program.model_construct(inputs=build.inputs, steps=tuple(build.steps), outputs=())
    program = pruned(whole, build.memory, [*outputs, *(value.name for value in build.held)], build.inputs)
    return Draft(program, build.roles, build.features, seed) if program.steps and program.inputs else None
