"""How many new causes something has lately given for its time."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from strategies.ingredients import INGREDIENTS, Yields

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


class IngredientYields:
    """Of one target. An ingredient pays for each program that has it, and earns for each cause that needs it."""

    def __init__(self) -> None:
        self._total = Yield()
        self._each = {name: Yield() for name in INGREDIENTS}

    def age(self, seconds: float) -> None:
        for each in (self._total, *self._each.values()):
            each.age(seconds)

    def spend(self, seconds: float, programs_with: Mapping[str, int], programs: int) -> None:
        self._total.seconds += seconds
        for name, count in programs_with.items():
            self._each[name].seconds += seconds * count / programs

    def reward(self, needed: Iterable[str]) -> None:
        for each in (self._total, *(self._each[name] for name in needed)):
            each.finds += 1

    def factors(self) -> Yields:
        return {name: each.against([self._total]) for name, each in self._each.items()}
