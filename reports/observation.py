"""Observations: what a run saw. Each is appended to `observations.jsonl`, and is never changed or dropped."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeInt, model_validator

from oracles.errors import InputError
from oracles.function_case import StoredCase, parse_stored, stored_content
from oracles.stored_file import naming_the_file, parse_versioned
from reports.finding import Description, Outcome, Record, Seconds, TargetName

OBSERVATION_FORMAT = 2
OBSERVATIONS = "observations.jsonl"

How = Literal[
    # Where a case came from. These point to no other observation.
    "explored",
    "by-product",  # an experiment met another failure than the one that it was about
    "own-case",  # from `--cases`
    "history",
    "known-issue",  # a known issue's case, run to see whether the entry applies to this build
    "listed-case",  # a known issue's case, as one more case to compare builds on
    # Experiments on the case of the observation that `of` names.
    "compared",  # run on the other build
    "isolated",  # run again by itself, with only what the wrong value depends on if that is enough
    "switched",  # run with one part of the compiler turned off
    "narrowed",  # it passes without the one part that `switch` names, and `detail` is the workaround
    "reduced",
    "rechecked",  # reduced in a simpler mode, and run in the one where it was met
    "confirmed",  # its reproducer, in a fresh process
    "cross-checked",
    "traced",  # `detail` is the first wrong operation
]


class Observation(Record):
    """One case as it ran on one target and build."""

    format: int = OBSERVATION_FORMAT
    id: str
    of: str = ""
    how: How
    name: str = ""  # the id of the finding or the known issue whose stored case this is
    switch: str = ""  # under which it was run, or reduced
    bare: bool = False  # of a confirmation: the shorter form of the reproducer was enough
    case: str  # its digest
    target: TargetName
    build: str = ""
    old: bool = False  # it ran on the old build of a comparison
    at: Seconds = 0.0  # into the run
    outcome: Outcome
    tried: NonNegativeInt = 1
    seen: Description | None = None  # how it failed, on the last try
    failed: NonNegativeInt = 0
    detail: str = ""  # why it did not run
    complete: bool = False  # of a reduction: no edit is left that keeps the failure
    stopped_at: tuple[str, ...] = ()  # of one that stopped early: the causes whose conditions the case needs
    differs: bool | None = False  # of a comparison: the first build is worse, on every try. None: too flaky to tell
    lone_failures: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)  # in its further tries: of the first build, the other
    reference_suspect: bool = False


class _Line(Observation):
    content: dict[str, Any] | None = None  # the case, where its digest first occurs

    @model_validator(mode="before")
    @classmethod
    def _with_the_label_of_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        if stored.get("format") != 1 or "label" not in stored:
            return stored
        rest, how = {key: value for key, value in stored.items() if key != "label"}, stored.get("how")
        if how == "confirmed":
            return rest | {"bare": stored["label"] == "bare"}
        return rest | {"switch" if how in ("switched", "reduced") else "name": stored["label"]}


class ObservationLog:
    def __init__(self, folder: Path) -> None:
        self.path = folder / OBSERVATIONS
        self._stored: set[str] = set()

    def append(self, observation: Observation, case: StoredCase) -> None:
        line = {"format": OBSERVATION_FORMAT} | observation.model_dump(mode="json", exclude_defaults=True)
        if observation.case not in self._stored:
            line["content"] = stored_content(case)
        with naming_the_file(self.path), self.path.open("a", encoding="ascii") as file:
            file.write(json.dumps(line) + "\n")
        self._stored.add(observation.case)


def whole_lines(folder: Path) -> Iterator[bytes]:
    """A kill or a full disk may have cut the last one short. A run of format 1 has none."""
    if (path := folder / OBSERVATIONS).is_file():
        with path.open("rb") as file:
            yield from (line for line in file if line.endswith(b"\n"))


def load_observations(folder: Path) -> tuple[list[Observation], dict[str, StoredCase]]:
    """A run's observations, and their cases by digest."""
    observations, cases = [], {}
    for number, text in enumerate(whole_lines(folder), 1):
        place = Path(f"{folder / OBSERVATIONS}: line {number}")
        try:
            line = parse_versioned(_Line, json.loads(text), place, OBSERVATION_FORMAT)
        except ValueError as error:
            raise InputError(f"{place}: not valid JSON: {error}") from None
        observations.append(Observation.model_validate(line.model_dump(exclude={"content"})))
        if line.content:
            cases[line.case] = parse_stored(line.content, place)
    return observations, cases
