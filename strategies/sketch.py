"""The recorded choices from which a program was built. Any edit of them builds a valid program, or none."""

from dataclasses import dataclass
from typing import NamedTuple

from strategies.features import Features


class Move(NamedTuple):
    """One recipe, applied to one value."""

    recipe: str
    subject: int = 0  # counted back from the latest value
    choices: bytes = b""  # the recipe's decisions, a byte each; any further ones are drawn
    returned: bool = False  # its result is an output even if a later step consumes it


@dataclass(frozen=True)
class Sketch:
    features: Features
    start: bytes  # the decisions on the first input
    moves: tuple[Move, ...]
