"""A few seconds of exploration, as a job is asked for them."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.backends.site import Target
from harness.explore.focus import Focus
from harness.explore.skipping import Nuisance
from harness.explore.ways import DRAWN, Way
from oracles.ops.base import Family
from strategies.ingredients import Yields
from strategies.sketch import Sketch


class Parent(NamedTuple):
    sketch: Sketch
    spellings: frozenset[str]  # "OPERATION/NAME"


@dataclass(frozen=True)
class Turn:
    target: Target
    seed: int
    families: tuple[Family, ...]
    batches: tuple[int, ...]
    nuisances: tuple[Nuisance, ...]
    seconds: float  # start no batch after this long
    programs: int | None  # stop at this many
    focus: tuple[Focus, ...] = ()  # every one must be met
    old: bool = False  # on the old build of a comparison
    way: Way = DRAWN
    parents: tuple[Parent, ...] = ()  # of its mutants
    yields: Yields = field(default_factory=dict)
    learns: bool = False  # the compiler is watched, and programs with new signals are brought back
    longest: float = math.inf  # start no program after this long
    opening: bool = False  # its batch is for a dtype or a layout that has not been reached
