"""A finding: one cause, the evidence for it, and its status on each target."""

from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, StringConstraints, computed_field, model_validator

from oracles.case import Settings
from oracles.function_case import StoredCase
from oracles.ops.base import Family
from oracles.verdict import Kind, symptom
from reports.source import Source
from reports.trigger import Trigger

# Most urgent first.
Status = Literal["returned", "new", "unsettled", "ongoing", "known", "unverified", "fixed"]
STATUSES: tuple[Status, ...] = get_args(Status)
FAILING: tuple[Status, ...] = ("returned", "new", "unsettled", "ongoing", "known")  # it failed in this run

Change = Literal["regressed", "fixed", "unchanged"]  # between two builds, most urgent first

# The worst first. `edge` needs an empty tensor, NaN, infinity or an invalid program, and is no crash.
Severity = Literal["silent", "crash", "error", "edge"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
EDGE_NEEDS = {"non-finite": "NaN or infinity"} | dict.fromkeys(("empty", "no-lanes", "depth-0"), "an empty tensor")

# An id names a folder, so it can hold no path.
FindingId = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,79}$")]
TargetName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]{1,32}:(cpu|gpu):[a-z0-9_]{1,32}$")]
Seconds = Annotated[float, Field(ge=0, le=1e12)]
Outcome = Literal["agrees", "mismatch", "unsupported", "not-run"]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Signature(Record):
    """What is special about a failing case. Of a reduced one, it is what the bug needs."""

    steps: tuple[tuple[str, ...], ...] = ()  # the traits of each step
    traits: tuple[str, ...] = ()  # of the case as a whole: settings, layouts, later calls
    error: str = ""  # for an exception, crash or hang: its root cause, without names and numbers


class Evidence(Record):
    """How a finding fared on one target in this run. `reproduced` below `tried` means flaky, or 0 for gone."""

    status: Status = "new"
    reproduced: NonNegativeInt = 0
    tried: NonNegativeInt = 0
    before: Literal["open", "fixed"] | None = None  # on the last earlier night that could tell
    symptom: str = ""  # how its case fails there

    @property
    def flaky(self) -> bool:
        return 0 < self.reproduced < self.tried


class Cell(Record):
    """The saved case on one target of the cross-check."""

    outcome: Outcome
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


class Listed(Record):
    """A known issue, as a finding names it."""

    id: str
    reason: str
    link: str = ""


class KnownAs(Listed):
    targets: list[TargetName]  # those of the finding that the entry covers


class OwnNames(Record):
    """The user's code that a run had, as text for people. Nothing is ever imported because a record names it."""

    replace: dict[str, str] = {}  # MODULE:NAME, by the framework's function
    setup: list[str] = []
    # Of `check`.
    function: str = ""
    inputs: str = ""
    reference: str = ""

    def options(self) -> list[str]:
        setups = [f"--setup={name}" for name in self.setup]
        checked = [f"--{role}={name}" for role in ("function", "inputs", "reference") if (name := getattr(self, role))]
        return [*setups, *(f"--replace={function}={name}" for function, name in self.replace.items()), *checked]


class Description(Record):
    """How one case failed."""

    title: str
    kind: Kind
    operations: NonNegativeInt
    families: list[Family] = []
    message: str = ""  # the first mismatch, in one line
    raised_in: str = ""  # the innermost frame outside the program
    raised_by: str = ""  # the innermost of all. Empty if that is the program's own, which then called native code
    trace: str = ""
    listing: str = ""  # the program, readable
    settings: Settings = Settings()
    signature: Signature = Signature()
    difference: Difference | None = None

    @property
    def symptom(self) -> str:
        """Equal for two cases that fail in the same way."""
        return self.signature.error or symptom(self.kind)


class Finding(Description):
    id: FindingId
    targets: list[TargetName] = Field(min_length=1)  # where it shows or showed; repro.py runs on the first
    status: Status = "new"
    change: Change | None = None  # only in a comparison, once the other build has run the case
    hits: NonNegativeInt = 1
    by_target: dict[TargetName, Evidence] = Field(min_length=1)
    first_wrong: str = ""  # the first operation whose result is wrong
    reduced: bool = False  # False: the budget or the run ended first
    first_mode: str = ""  # the simplest mode in which the reduced case fails
    cures: dict[str, str] = {}  # the switches that make the case pass, each with its workaround
    not_cures: list[str] = []  # those that were tried, and do not
    finer_cures: dict[str, str] = {}  # a single pattern, pass or lowering without which it passes, likewise
    blame: str = ""  # whose bug the switches show it to be, where a mode joins the work of two projects
    settled: bool = True  # False: it resembles an earlier bug, and no experiment has shown whether it is that one
    confirmed: bool = False  # repro.py has been run in a fresh process, and failed
    reproducer_passes: NonNegativeInt = 0  # how often it was run so, and did not
    matrix: dict[TargetName, Cell] = {}
    reference_suspect: bool = False  # independent frameworks agree with each other against the reference
    known: KnownAs | None = None
    nearest: Listed | None = None  # if it is not known: the known issue that is most like it, which excuses nothing
    related: list[FindingId] = []  # the run's other findings that are probably the same bug
    origin: Literal["explored", "case", "history"] = "explored"
    is_users_case: bool = False  # its case came from `--cases` on some night, and stays as it was written
    found_after: Seconds = 0.0  # into the run
    own: OwnNames = OwnNames()
    trigger: Trigger | None = None  # of `check`, once its case has been reduced
    source: Source | None = None  # of `check` without a reference

    @model_validator(mode="before")
    @classmethod
    def _as_stored(cls, stored: object) -> object:
        if not isinstance(stored, dict):
            return stored
        # Formats 1 and 2 told a user's case only by its id. The severity is written for readers, and derived here.
        migrated = {"is_users_case": "-case-" in str(stored.get("id"))} | stored
        return {key: value for key, value in migrated.items() if key != "severity"}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def severity(self) -> Severity:
        if self.kind in ("crash", "hang"):
            return "crash"
        # Only a reduced case shows what a bug needs.
        degenerate = self.reduced and any(EDGE_NEEDS.keys() & step for step in self.signature.steps)
        if degenerate or self.kind == "missing-error":
            return "edge"
        return "error" if self.kind == "exception" else "silent"

    @property
    def verdict(self) -> str:
        """The word that reports lead with."""
        return self.change or self.status

    @property
    def recurred(self) -> bool:
        """False if it was run again, and never failed again."""
        evidence = self.by_target.values()
        return any(seen.reproduced for seen in evidence) or not any(seen.tried for seen in evidence)

    def carry_over(self) -> None:
        """Make this a finding of an earlier night, of which nothing has been seen tonight."""
        self.origin, self.hits, self.found_after, self.change = "history", 0, 0.0, None
        self.related = []
        self.by_target = {name: Evidence(symptom=seen.symptom) for name, seen in self.by_target.items()}

    def settle_status(self) -> None:
        """Show the most urgent status of its targets."""
        statuses = (evidence.status for evidence in self.by_target.values())
        self.status = min(statuses, key=STATUSES.index, default=self.status)


class FindingFiles(NamedTuple):
    """A finding with the files of its folder."""

    finding: Finding
    case: StoredCase
    reproducer: str
    original: StoredCase | None = None  # as it was met, where `case` was made from it
