"""What an explorer is asked to do, and what it brings back."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.backends.site import Target
from harness.triage.signature import Cause
from oracles.case import Case
from oracles.ops.base import Family
from oracles.verdict import Mismatch
from reports.finding import Signature


class Suspect(NamedTuple):
    """A mismatch that no known cause explains."""

    target: Target
    case: Case  # cut down to what the wrong value depends on
    mismatch: Mismatch
    signature: Signature
    # The cut may have removed something that the failure needs, so the program and its pack are kept as they ran.
    whole: Case
    pack: Case | None = None

    def attempts(self) -> tuple[Case, ...]:
        return tuple(dict.fromkeys(filter(None, (self.case, self.whole, self.pack))))


@dataclass(frozen=True)
class Stretch:
    """A piece of work for an explorer."""

    target: Target
    seed: int
    families: tuple[Family, ...]
    batches: tuple[int, ...]
    causes: tuple[Cause, ...]
    seconds: float  # start no batch after this long
    programs: int | None  # stop at this many


@dataclass
class Tally:
    programs: dict[int, int] = field(default_factory=dict)  # operations, by digest
    sequences: set[int] = field(default_factory=set)
    executions: int = 0
    limits: Counter[str] = field(default_factory=Counter)
    trimmed: Counter[str] = field(default_factory=Counter)  # limits that cost a program only some of its calls
    refused: Counter[str] = field(default_factory=Counter)
    coverage: Counter[str] = field(default_factory=Counter)
    hits: Counter[str] = field(default_factory=Counter)
    repeats: dict[str, Suspect] = field(default_factory=dict)  # one recognised mismatch for each cause
    suspects: list[Suspect] = field(default_factory=list)
    remaining: tuple[int, ...] = ()
