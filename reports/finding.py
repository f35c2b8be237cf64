"""A finding: one cause, the evidence for it, and its status on each target."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, StringConstraints

from oracles.case import Case, Settings
from oracles.ops.base import Family
from oracles.traits import INCIDENTAL
from oracles.verdict import Kind

# Most urgent first.
Status = Literal["returned", "new", "ongoing", "known", "unverified", "fixed"]
STATUSES: tuple[Status, ...] = get_args(Status)
FAILING: tuple[Status, ...] = ("returned", "new", "ongoing", "known")  # it failed in this run

# An id names a folder, so it can hold no path.
FindingId = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,79}$")]
TargetName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]{1,32}:(cpu|gpu):[a-z0-9_]{1,32}$")]
Seconds = Annotated[float, Field(ge=0, le=1e12)]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid")


def _assignable(wanted: Sequence[Sequence[str]], steps: Sequence[set[str]]) -> bool:
    """Whether each can have a step of its own. One that finds its step taken asks the holder to move."""
    holders: dict[int, Sequence[str]] = {}

    def seat(traits: Sequence[str], asked: set[int]) -> bool:
        fitting = [place for place, step in enumerate(steps) if step.issuperset(traits)]
        for place in sorted(fitting, key=holders.__contains__):
            if place not in asked:
                asked.add(place)
                if place not in holders or seat(holders[place], asked):
                    holders[place] = traits
                    return True
        return False

    return len(wanted) <= len(steps) and all(seat(traits, set()) for traits in wanted)


class Signature(Record):
    """What a case needs in order to fail. Ids, repeats and known issues are all decided from it."""

    steps: tuple[tuple[str, ...], ...] = ()  # the traits of each step
    traits: tuple[str, ...] = ()  # of the case as a whole: settings, layouts, later calls
    error: str = ""  # for an exception, crash or hang: its root cause, without names and numbers

    def essentials(self) -> "Signature":
        steps = tuple(tuple(trait for trait in step if trait not in INCIDENTAL) for step in self.steps)
        return Signature(steps=steps, traits=self.traits)

    def within(self, other: "Signature") -> bool:
        """Whether `other` has all of these traits, each step's on a step of its own."""
        return set(self.traits) <= set(other.traits) and _assignable(self.steps, [set(step) for step in other.steps])


class Evidence(Record):
    """How a finding fared on one target in this run. `reproduced` below `tried` means flaky, or 0 for gone."""

    status: Status = "new"
    reproduced: NonNegativeInt = 0
    tried: NonNegativeInt = 0
    before: Literal["open", "fixed"] | None = None  # on the last earlier night that could tell

    @property
    def flaky(self) -> bool:
        return 0 < self.reproduced < self.tried


class Cell(Record):
    """The saved case on one target of the cross-check."""

    outcome: Literal["agrees", "mismatch", "unsupported", "not-run"]
    detail: str = ""


class Element(Record):
    position: tuple[int, ...]
    expected: str  # from the higher-precision reference
    got: str
    bound: str  # "0" when it is compared exactly


class Difference(Record):
    """Where a value differs from the expected one."""

    name: str
    shape: tuple[int, ...]
    wrong: int
    first: list[Element]
    # The value as a matrix (leading axes merged), cropped around the first wrong element. One character a cell:
    # "." right, "x" wrong, "?" left open. `corner` is the row and column of the first cell.
    picture: list[str]
    corner: tuple[int, int] = (0, 0)


class KnownAs(Record):
    id: str
    reason: str
    link: str = ""
    targets: list[TargetName]  # those of the finding that the entry covers


class Finding(Record):
    id: FindingId
    title: str
    targets: list[TargetName] = Field(min_length=1)  # where it shows or showed; repro.py runs on the first
    kind: Kind
    status: Status = "new"
    operations: NonNegativeInt
    hits: NonNegativeInt = 1
    by_target: dict[TargetName, Evidence] = Field(min_length=1)
    families: list[Family] = []
    message: str = ""  # the first mismatch, in one line
    trace: str = ""
    listing: str = ""  # the program, readable
    first_wrong: str = ""  # the first operation whose result is wrong
    settings: Settings = Settings()
    signature: Signature = Signature()
    reduced: bool = False  # False: the budget or the run ended first
    confirmed: bool = False  # repro.py has been run in a fresh process, and failed
    matrix: dict[TargetName, Cell] = {}
    reference_suspect: bool = False  # independent frameworks agree with each other against the reference
    difference: Difference | None = None
    known: KnownAs | None = None
    origin: Literal["explored", "case", "history"] = "explored"
    found_after: Seconds = 0.0  # into the run

    def carry_over(self) -> None:
        """Make this a finding of an earlier night, of which nothing has been seen tonight."""
        self.origin, self.hits, self.found_after = "history", 0, 0.0
        self.by_target = {name: Evidence() for name in self.by_target}

    def settle_status(self) -> None:
        """Show the most urgent status of its targets."""
        statuses = (evidence.status for evidence in self.by_target.values())
        self.status = min(statuses, key=STATUSES.index, default=self.status)


class Dossier(NamedTuple):
    """A finding with the files of its folder."""

    finding: Finding
    case: Case
    reproducer: str
