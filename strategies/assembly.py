"""Build a program move by move, and keep its sketch."""

import contextlib
from collections.abc import Iterator

from oracles.program import Program, walk
from oracles.rewrite import pruned
from oracles.tensor_type import TensorType
from strategies.builder import Builder, DoesNotFitError, Value
from strategies.choices import Choices
from strategies.draft import Draft
from strategies.features import Features
from strategies.recipe import RECIPES
from strategies.sketch import Move, Sketch

_RANK_WEIGHTS = {2: 38, 1: 22, 3: 26, 4: 8, 0: 3, 5: 3}


class Assembly:
    def __init__(self, choose: Choices, features: Features, start: bytes = b"") -> None:
        self.choose, self.build = choose, Builder(choose, features)
        self.moves: list[Move] = []
        self.results: list[Value] = []  # one for each move
        with self._recording(start) as self.start:
            build = self.build
            dtype = build.choose.pick(features.dtypes)
            build.keep(build.argument(TensorType(dtype, build.shape(build.choose.weighted(_RANK_WEIGHTS)))))

    @contextlib.contextmanager
    def _recording(self, given: bytes) -> Iterator[bytearray]:
        self.build.choose = self.choose.recorded(given, made := bytearray())
        try:
            yield made
        finally:
            self.build.choose = self.choose

    def operations(self) -> int:
        return sum(step.op != "constant" for step, _ in walk(self.build.steps))

    def add(self, move: Move) -> bool:
        """A move that does not fit leaves nothing that a later one could use, since the sketch will not have it."""
        build = self.build
        steps, pool, index_pool, held = build.steps[:], build.pool[:], build.index_pool[:], build.held[:]
        subject = move.subject % len(pool)
        try:
            with self._recording(move.choices) as made:
                result = build.keep(RECIPES[move.recipe].add(build, pool[-1 - subject]))
        except DoesNotFitError:
            build.steps, build.held = steps, held
            build.pool = [value for value in pool if value.name not in build.memory.stale]
            build.index_pool = [entry for entry in index_pool if entry[0].name not in build.memory.stale]
            return False
        self.moves.append(move._replace(subject=subject, choices=bytes(made)))
        self.results.append(result)
        return True

    def _outputs(self) -> list[str]:
        build = self.build
        last_use = {name: number for number, step in enumerate(build.steps) for name in step.args if step.out}
        last_write = {step.args[0]: number for number, step in enumerate(build.steps) if not step.out}
        names = [
            value.name
            for move, value in zip(self.moves, self.results, strict=True)
            # A result that a later step consumes is mostly left inside, where a compiler is free to fuse it.
            if move.returned or last_use.get(value.name, -1) <= last_write.get(value.name, -1)
        ]
        return [name for name in dict.fromkeys(names) if name not in build.inputs and name not in build.memory.stale]

    def draft(self) -> Draft | None:
        sketch = Sketch(self.build.features, bytes(self.start), tuple(self.moves))
        return finished(self.build, self._outputs(), sketch)


def finished(build: Builder, outputs: list[str], sketch: Sketch | None = None) -> Draft | None:
    """None if nothing is left once the steps that no result depends on are gone."""
    seed = build.choose.below(256) << 16 | build.choose.below(256) << 8 | build.choose.below(256)
    whole = Program.model_construct(inputs=build.inputs, steps=tuple(build.steps), outputs=())
    program = pruned(whole, build.memory, [*outputs, *(value.name for value in build.held)], build.inputs)
    return Draft(program, build.roles, build.features, seed, sketch) if program.steps and program.inputs else None


def rebuilt(choose: Choices, sketch: Sketch) -> Draft | None:
    """Moves that no longer fit are left out."""
    assembly = Assembly(choose, sketch.features, sketch.start)
    for move in sketch.moves:
        assembly.add(move)
    return assembly.draft()
