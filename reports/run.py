"""The record of one run, as `run.json` stores it."""

from collections import Counter
from typing import Literal, Self

from pydantic import AwareDatetime, NonNegativeInt, PositiveInt, model_validator

from reports.finding import Finding, Record, Seconds, Status, TargetName

RUN_FORMAT = 1


class Machine(Record):
    platform: str = ""
    cpu: str = ""
    cores: int = 0
    flags: dict[str, str] = {}  # environment variables that steer a framework, such as XLA_FLAGS


class TargetRun(Record):
    status: Literal["ran", "unavailable", "failed"]
    reason: str = ""  # why it is unavailable or failed
    version: str = ""
    python: str = ""
    numpy: str = ""
    device: str = ""  # the GPU's name
    programs: NonNegativeInt = 0
    executions: NonNegativeInt = 0
    unsupported: NonNegativeInt = 0
    limits: dict[str, int] = {}  # `unsupported`, by reason
    operations: NonNegativeInt = 0  # over all `programs`
    sequences: NonNegativeInt = 0  # distinct sequences of operations
    cpu_seconds: Seconds = 0.0  # exploring, with child processes
    framework_seconds: Seconds = 0.0  # the part of that inside the framework
    # Verdicts by "operation:NAME", "spelling:OPERATION/NAME", "dtype:NAME", "layout:NAME" and "family:NAME".
    # Every key that the target could reach is present, so 0 means that it never ran.
    coverage: dict[str, int] = {}
    refused: dict[str, int] = {}  # unsupported programs, by the "operation:NAME" that met the limit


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


class Night(Record):
    """An earlier run in brief, for the trend and for what has changed."""

    id: str
    started: AwareDatetime
    versions: dict[TargetName, str]  # of the targets that ran
    programs: int
    statuses: dict[Status, int]


class Run(Record):
    format: int = RUN_FORMAT
    id: str
    seed: int
    started: AwareDatetime
    seconds: Seconds = 0.0
    # "running" in a file that is no longer being written: the process was killed, or the disk was full.
    state: Literal["running", "finished", "interrupted"] = "running"
    tool_version: str = ""
    command: list[str] = []
    shard: Shard | None = None
    parts: list[Part] = []  # of a merged run
    machine: Machine = Machine()
    targets: dict[TargetName, TargetRun] = {}
    findings: list[Finding] = []
    problems: list[str] = []  # why the run cannot be trusted; any one makes the exit status 3
    notes: list[str] = []  # worth reading but harmless, such as a known issue that no longer reproduces
    earlier: list[Night] = []  # from the history, oldest first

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

    def exit_status(self, fail_on: Literal["new", "open"] = "new") -> int:
        failing = ("new", "returned", "ongoing") if fail_on == "open" else ("new", "returned")
        return 3 if self.problems else int(any(finding.status in failing for finding in self.findings))
