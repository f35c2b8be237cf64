"""Learn what the user's function declines, so that the search draws the rest."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from random import Random

from harness.backends.emit import Source
from harness.worker.own_code import Replacement
from oracles.case import Case
from oracles.ops.transform import Transform
from oracles.program import walk
from oracles.traits import attribute_traits
from strategies.features import Features

# A question that can be asked of a program, such as the rank of an argument, with its answer.
Fact = tuple[Hashable, Hashable]

# Against bad luck, an answer is credited with this many more programs taken, and the best one with as many declined.
_DOUBT = 2
_LEAST_CHANCE = 0.005  # nothing is given up for good
_TILE = 16


def facts_of_batch(features: Features) -> set[Fact]:
    context = tuple(name for name in ("vmap", "derivative") if name in features.opening)
    return {("dtypes", features.dtypes[0]), ("context", context), ("sizes", features.long_sizes)}


def facts_of_source(source: Source) -> set[Fact]:
    transforms = (step for step, _ in walk(source.case.program.steps) if isinstance(step, Transform))
    strided = any(call.views() for call in source.case.calls)
    return {("strided", strided), *((("spelling", step.op), source.spelling_of[id(step)]) for step in transforms)}


class Declines:
    """If the function took 9 of 10 programs of rank 2 and none of rank 3, those of rank 3 are seldom run."""

    def __init__(self, functions: Sequence[Replacement] = ()) -> None:
        self.functions = functions
        self.operations = frozenset(name for each in functions for name in each.hosts)  # that can call one of them
        self._tried: defaultdict[Hashable, Counter[Hashable]] = defaultdict(Counter)
        self._taken: defaultdict[Hashable, Counter[Hashable]] = defaultdict(Counter)

    def facts_of_program(self, case: Case) -> set[Fact]:
        facts: set[Fact] = set()
        for step, around in walk(case.program.steps):
            if step.op in self.operations:
                args = [case.typing.types[name] for name in step.args]
                answers: dict[Hashable, Hashable] = {
                    "inside": tuple(outer.op for outer in around),
                    "attributes": tuple(sorted(attribute_traits(step))),
                    "empty": any(0 in arg.shape for arg in args),
                    "whole tiles": all(size % _TILE == 0 for arg in args for size in arg.shape[-2:]),
                }
                for place, arg in enumerate(args):
                    answers |= {("rank", place): arg.rank, ("dtype", place): arg.dtype}
                facts.update(((step.op, question), answer) for question, answer in answers.items())
        return facts

    def note(self, facts: Collection[Fact], taken: bool) -> None:
        """A decline that one fact is known to explain, such as a dtype, says nothing against the others."""
        explaining = [] if taken else [fact for fact in facts if self._is_never_taken(*fact)]
        for question, answer in explaining or facts:
            self._tried[question][answer] += 1
            self._taken[question][answer] += taken

    def _is_never_taken(self, question: Hashable, answer: Hashable) -> bool:
        return not self._taken[question][answer] and self._chance(question, answer) < 1

    def _chance(self, question: Hashable, answer: Hashable) -> float:
        tried, taken = self._tried[question], self._taken[question]
        best = max((taken[each] / (tried[each] + _DOUBT) for each in tried), default=0.0)
        hoped = (taken[answer] + _DOUBT) / (tried[answer] + _DOUBT)
        return max(_LEAST_CHANCE, (2 * hoped / best) ** 3) if best else 1.0

    def _least(self, facts: Iterable[Fact]) -> float:
        return min([1.0, *(self._chance(*fact) for fact in facts)])

    def wants(self, facts: Iterable[Fact], rng: Random, given: Iterable[Fact] = ()) -> bool:
        """`given` are facts that it has already been kept in spite of. A rare dtype, say, counts only once."""
        chance = self._least(facts) / self._least(given)
        return chance >= 1 or rng.random() < chance
