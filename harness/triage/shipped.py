"""The shipped list of known bugs. An entry is cases, a reason and a link; what it takes follows from its cases."""

import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path

from pydantic import TypeAdapter

from harness.backends.site import Target
from harness.backends.targets import all_targets, mode_of, parse_target, simpler_modes
from harness.triage.sameness import match_of
from oracles.case import Case, Settings
from oracles.case_file import load_case
from reports.finding import Description, FindingId, Record
from reports.known import Known, KnownIssue, Match, Measured, Text

FOLDER = Path(str(files("reports"))) / "shipped"
MEASURED = FOLDER / "measured.json"  # `python -m harness.survey` writes it


class Entry(Record):
    id: FindingId
    reason: Text
    link: str = ""
    also: list[str] = []  # the names of further cases; like the id, each starts with its framework
    depends_on_cpu: bool = False  # its cases pass on some processors
    corrupts_memory: bool = False  # so it fails in any way, as luck has it

    @property
    def cases(self) -> list[str]:
        return [self.id, *self.also]

    def id_in(self, framework: str) -> str:
        """TensorFlow and JAX share bugs of XLA. A finding is of one framework, and takes its first case's name."""
        return next(name for name in self.cases if name.startswith(f"{framework}-"))


def load_entries() -> list[Entry]:
    return TypeAdapter(list[Entry]).validate_python(tomllib.loads((FOLDER / "bugs.toml").read_text())["bug"])


def load_measured() -> dict[str, Measured]:
    """By the name of the case."""
    return TypeAdapter(dict[str, Measured]).validate_json(MEASURED.read_bytes())


def shipped_case(name: str) -> Case:
    return load_case(FOLDER / "cases" / f"{name}.json")


def described(measured: Measured) -> Description:
    return Description(title="", kind=measured.kind, operations=0, signature=measured.signature)


def _matches(entry: Entry, measured: Measured) -> list[Match]:
    match = match_of(described(measured), measured.cures)
    if measured.kind == "crash":  # a stack changes from release to release, so each run takes it from the case itself
        match.error = ""
    kinds = ["value", "shape", "exception", "crash", "hang"]
    in_any_way = match.model_copy(update={"kinds": kinds, "error": "", "any_crash": True})
    return [match, in_any_way] if entry.corrupts_memory else [match]


@cache
def _reached_from(first: Target) -> list[str]:
    """It, and the later modes that build on it or have some of its passes."""
    later = [each for each in all_targets() if each[:2] == (first.framework, "cpu")]
    later = later[later.index(first._replace(device="cpu")) :]
    passes = mode_of(first).switches(Settings()).keys()
    return [
        str(each)
        for each in later
        if later[0] in (each, *simpler_modes(each)) or not passes.isdisjoint(mode_of(each).switches(Settings()))
    ]


def as_known(entry: Entry, name: str, measured: Measured) -> Known:
    target = parse_target(measured.target)
    issue = KnownIssue.model_construct(
        id=entry.id_in(target.framework),
        reason=entry.reason,
        link=entry.link,
        # If its case fails in a simpler mode than it did, that is a new bug.
        targets=_reached_from(target),
        versions=measured.versions,
        case=name,
        cures=measured.cures,
        depends_on_cpu=entry.depends_on_cpu,
        match=_matches(entry, measured),
    )
    return Known(issue, shipped_case(name), measured)


@cache
def shipped_known() -> tuple[Known, ...]:
    measured = load_measured()
    return tuple(as_known(entry, name, measured[name]) for entry in load_entries() for name in entry.cases)
