"""The record of one run, as `run.json` stores it."""

import re
from collections import Counter
from datetime import date, datetime
from itertools import islice
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AwareDatetime, NonNegativeInt, PositiveInt, model_validator

from reports.finding import Finding, OwnNames, Record, Seconds, Status, TargetName

RUN_FORMAT = 3
OwnCaseOutcome = Literal["fails", "mended", "fails differently", "unsupported"]
FailOn = Literal["new", "open"]
FAILS_ON: dict[FailOn, tuple[Status, ...]] = {"new": ("new", "returned"), "open": ("new", "returned", "ongoing")}
_MOST_MISSING_SHARDS = 20


class Machine(Record):
    platform: str = ""
    cpu: str = ""
    cores: int = 0
    flags: dict[str, str] = {}  # environment variables that steer a framework, such as XLA_FLAGS


class WayRun(Record):
    """What one method of the search, such as screening, did on one target."""

    programs: NonNegativeInt = 0
    seconds: Seconds = 0.0  # of the jobs, with the runs that `followed` counts
    cpu_seconds: Seconds = 0.0  # without those runs
    leads: NonNegativeInt = 0  # screened programs that were wrong
    followed: NonNegativeInt = 0  # those of them that ran on the real target
    mismatches: NonNegativeInt = 0
    causes: NonNegativeInt = 0  # that it was the first to meet


class TargetRun(Record):
    status: Literal["ran", "unavailable", "failed"]
    reason: str = ""  # why it is unavailable or failed
    version: str = ""
    old_version: str = ""  # in a comparison
    python: str = ""
    numpy: str = ""
    device: str = ""  # the GPU's name
    programs: NonNegativeInt = 0
    executions: NonNegativeInt = 0
    unsupported: NonNegativeInt = 0
    limits: dict[str, int] = {}  # `unsupported`, by reason
    trimmed: dict[str, int] = {}  # programs that ran without some of their data sets, by reason
    operations: NonNegativeInt = 0  # over all `programs`
    sequences: NonNegativeInt = 0  # distinct sequences of operations
    cpu_seconds: Seconds = 0.0  # exploring, with child processes
    framework_seconds: Seconds = 0.0  # the part of that inside the framework
    # Verdicts by "operation:NAME", "spelling:OPERATION/NAME", "dtype:NAME", "layout:NAME" and "family:NAME".
    # Every key that the target could reach is present, so 0 means that it never ran.
    coverage: dict[str, int] = {}
    refused: dict[str, int] = {}  # unsupported programs, by the "operation:NAME" that met the limit
    replaced: dict[str, int] = {}  # programs with no empty tensor that the user's function took, by the one it replaces
    skipped: dict[str, int] = {}  # programs that were left out for resembling a finding, by its id
    ways: dict[str, WayRun] = {}  # a screened program is in none of the other figures, unless it was followed
    # Of `check`, over the calls that passed: the elements of results and gradients, and the largest error by its bound.
    elements: NonNegativeInt = 0
    open_elements: NonNegativeInt = 0
    nearest_to_bound: float = 0.0
    # The time of the jobs, each of which keeps one core busy.
    explore_seconds: Seconds = 0.0
    triage_seconds: Seconds = 0.0
    old_seconds: Seconds = 0.0  # in a comparison, the part of `explore_seconds` that searched the old build for fixes


class Builds(Record):
    """One framework's two builds, as the user named them."""

    old: str
    new: str


class Shard(Record):
    index: PositiveInt
    count: PositiveInt

    @model_validator(mode="after")
    def _is_within_count(self) -> Self:
        if self.index > self.count:
            raise ValueError(f"there is no shard {self.index} of {self.count}")
        return self


class Part(Record):
    """A campaign inside a merged run."""

    id: str
    seed: int
    shard: Shard | None = None


def _plausible(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:  # nearer the ends of the calendar, it cannot be put in another time zone
        raise ValueError(f"the year {moment.year} is not one in which a run started")
    return moment


Moment = Annotated[AwareDatetime, AfterValidator(_plausible)]


class Night(Record):
    """An earlier run in brief, for the trend and for what has changed."""

    id: str
    started: Moment
    versions: dict[TargetName, str]  # of the targets that ran
    programs: int
    statuses: dict[Status, int]


class Run(Record):
    format: int = RUN_FORMAT
    id: str
    seed: int
    started: Moment
    seconds: Seconds = 0.0
    planned_seconds: Seconds | None = None  # `--time`
    # "running" in a file that is no longer being written: the process was killed, or the disk was full.
    state: Literal["running", "finished", "interrupted"] = "running"
    signal: NonNegativeInt = 0  # the number of the one that interrupted it
    fail_on: FailOn = "new"
    tool_version: str = ""
    dependencies: dict[str, str] = {}  # the versions on which a seed's programs depend
    command: list[str] = []
    shard: Shard | None = None
    parts: list[Part] = []  # of a merged run
    builds: dict[str, Builds] = {}  # of a comparison, by framework
    own: OwnNames = OwnNames()
    machine: Machine = Machine()
    targets: dict[TargetName, TargetRun] = {}
    findings: list[Finding] = []
    problems: list[str] = []  # why the run cannot be trusted; any one makes the exit status 3
    lost: dict[TargetName, date] = {}  # targets that cannot run now, each with the last day on which it ran
    notes: list[str] = []  # worth reading but harmless, such as a known issue that no longer reproduces
    # What each known issue's own case did, by its id and the target. Only those that had to be run are here.
    known_issues: dict[str, dict[TargetName, OwnCaseOutcome]] = {}
    taken_up: list[str] = []  # ids of earlier nights' unsettled findings, which this run replaces
    earlier: list[Night] = []  # from the history, oldest first

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        """Formats 1 and 2 have two facts only as sentences."""
        if self.format >= RUN_FORMAT:
            return self
        for problem in list(self.problems):
            lost = re.match(r"(\S+) cannot run now, but ran on ([\d-]{10}): ", problem)
            if lost and lost[1] in self.targets:
                self.lost[lost[1]] = date.fromisoformat(lost[2])
                self.problems.remove(problem)
        self.report_absences()
        for target in self.targets.values():
            for reason in [reason for reason in target.limits if ", some calls only" in reason]:
                target.trimmed[reason] = target.limits.pop(reason)
        self.format = RUN_FORMAT
        return self

    def absences(self) -> list[str]:
        """The problems that merging with another run can mend: a missing shard, or a lost target."""
        present = {(part.shard.index, part.shard.count) for part in self.parts if part.shard}
        problems = []
        for count in sorted({count for _, count in present}):
            missing = (index for index in range(1, count + 1) if (index, count) not in present)
            problems += [f"shard {index}/{count} is missing" for index in islice(missing, _MOST_MISSING_SHARDS)]
        return problems + [
            f"{name} cannot run now, but ran on {self.lost[name]}: {target.reason or target.status}"
            for name, target in self.targets.items()
            if name in self.lost
        ]

    def report_absences(self) -> None:
        self.problems = list(dict.fromkeys([*self.problems, *self.absences()]))

    def campaigns(self) -> list[Part]:
        return self.parts or [Part(id=self.id, seed=self.seed, shard=self.shard)]

    def covers(self) -> set[str]:
        """The ids of the campaigns whose work this run counts."""
        return {part.id for part in self.campaigns()}

    def versions(self) -> dict[str, str]:
        return {name: target.version for name, target in self.targets.items() if target.status == "ran"}

    def as_night(self) -> Night:
        return Night(
            id=self.id,
            started=self.started,
            versions=self.versions(),
            programs=sum(target.programs for target in self.targets.values()),
            statuses=Counter(finding.status for finding in self.findings),
        )

    def undecided(self) -> list[Finding]:
        """Mismatches that may be a regression or an old bug, and that more time would have settled."""
        return [finding for finding in self.findings if finding.status == "unsettled" and finding.recurred]

    def failing_statuses(self) -> tuple[Status, ...]:
        """Those that give the exit status 1."""
        return FAILS_ON["new" if self.builds else self.fail_on]

    @property
    def unit(self) -> str:
        """What a target's `programs` counts."""
        return "call" if self.own.function else "program"

    def exit_status(self) -> int:
        """A run that was cut short is never green. `fuzz` then still tells of what it had found."""
        verdict = self._verdict()
        if self.signal and (self.builds or not verdict):
            return 128 + self.signal
        return 3 if self.state != "finished" and not verdict else verdict

    def _verdict(self) -> int:
        if self.problems:
            return 3
        if any(finding.status in self.failing_statuses() for finding in self.findings):
            return 1
        return 3 if self.undecided() else 0
