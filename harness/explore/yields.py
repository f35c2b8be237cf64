"""How many new causes something has lately given for its time."""

from collections.abc import Collection
from dataclasses import dataclass

_HALF_LIFE = 900.0  # job seconds, after which a find counts half
# The usual share is multiplied by a yield against that of its rivals, within these limits.
_FLOOR, _CEILING = 0.5, 4.0
_PRIOR_FINDS = 1.0  # each is taken to have made this many at the common rate, so that one lucky find moves little


@dataclass
class Yield:
    """Recent finds, and the time that went into them."""

    finds: float = 0.0
    seconds: float = 0.0

    def age(self, seconds: float) -> None:
        kept = 0.5 ** (seconds / _HALF_LIFE)
        self.finds, self.seconds = kept * self.finds, kept * self.seconds

    def against(self, everyone: Collection["Yield"]) -> float:
        finds, seconds = sum(each.finds for each in everyone), sum(each.seconds for each in everyone)
        expected = finds * self.seconds / seconds if seconds else 0.0
        return min(max((self.finds + _PRIOR_FINDS) / (expected + _PRIOR_FINDS), _FLOOR), _CEILING)
