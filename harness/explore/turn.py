"""A few seconds of exploration, as a job is asked for them, and one batch of such a turn."""

import math
import sys
from dataclasses import dataclass
from random import Random

from harness.backends.site import Target
from harness.experiments.sample import Sample
from harness.explore.counts import Counts
from harness.explore.focus import Focus
from harness.explore.methods import Method
from harness.explore.skipping import Frequent
from oracles.ops.base import Family


@dataclass(frozen=True)
class Turn:
    target: Target
    seed: int
    families: tuple[Family, ...]
    batches: tuple[int, ...]  # their numbers in the seed's stream
    frequent: tuple[Frequent, ...]  # findings that the run keeps meeting; programs like them are mostly skipped
    seconds: float  # start no batch after this long
    programs: int | None  # stop at this many
    focus: tuple[Focus, ...] = ()  # every one must be met
    old: bool = False  # on the old build of a comparison
    methods: Method = Method.NONE
    longest: float = math.inf  # start no program after this long

    def room(self, counts: Counts) -> int:
        """How many more programs it wants."""
        return sys.maxsize if self.programs is None else self.programs - len(counts.programs)


@dataclass(frozen=True)
class Batch:
    """What every stage needs to know of the batch in hand, and where it puts its results."""

    turn: Turn
    number: int
    rng: Random
    counts: Counts
    mismatches: list[Sample]
    aim: str = ""  # a coverage key that its programs must have, such as "dtype:bool"
