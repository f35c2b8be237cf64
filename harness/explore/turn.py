"""A few seconds of exploration, as a job is asked for them."""

import math
from dataclasses import dataclass

from harness.backends.site import Target
from harness.explore.focus import Focus
from harness.explore.skipping import Nuisance
from harness.explore.ways import DRAWN, Way
from oracles.ops.base import Family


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
    longest: float = math.inf  # start no program after this long
    opening: bool = False  # its batch is for a dtype or a layout that has not been reached
