"""Known issues: a TOML file of bugs that are reported, but do not fail a run."""

import re
import tomllib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import tomli_w
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version
from pydantic import AfterValidator, Field, PositiveInt, StringConstraints, ValidationError, model_validator

from oracles.case import Case
from oracles.case_file import load_case, save_case
from oracles.errors import InputError
from oracles.stored_file import describe, parse_versioned, read_text, write_text
from oracles.traits import is_step_trait
from oracles.verdict import Kind
from reports.finding import Finding, FindingId, Record, Signature, TargetName

KNOWN_FORMAT = 2
_FORMAT_1 = re.compile(r"^(\ufeff?[ \t]*format[ \t]*=[ \t]*)1\b", re.MULTILINE)


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _checked_step(text: str) -> str:
    for word in text.split():
        if not is_step_trait(word):
            raise ValueError(f"{word!r} is not a trait of a step")
    return text


class Match(Record):
    """What a bug looks like. Every part that is given must hold."""

    kinds: list[Kind] = Field(min_length=1)
    steps: list[Annotated[Text, AfterValidator(_checked_step)]] = []  # the traits of one step each
    traits: list[str] = []
    error: str = ""  # part of the signature's
    most_operations: PositiveInt | None = None  # derivatives and steps of a family, in the reduced case
    any_crash: bool = False  # the bug corrupts memory, so neither the signal nor the stack is always the same

    @model_validator(mode="after")
    def _is_narrow(self) -> Self:
        if not self.steps and not self.error.strip():
            raise ValueError("needs `steps` or `error`, or it would hide every bug on its targets")
        return self


def _checked_versions(text: str) -> str:
    SpecifierSet(text)
    return text


class KnownIssue(Record):
    id: FindingId
    reason: Text
    link: str = ""
    targets: list[Text] = Field(min_length=1)  # globs
    versions: Annotated[Text, AfterValidator(_checked_versions)]  # where it was seen
    case: str = ""  # a path relative to the file; the entry applies wherever that still fails the same way
    cures: list[Text] = []  # the switches that make it pass
    depends_on_cpu: bool = False  # its case passes on some processors
    match: list[Match] = Field(min_length=1)  # any one will do

    def names(self, target: str) -> bool:
        """With a case to tell, a mode on one device stands for that mode on any."""
        framework, device, mode = target.split(":")
        names = [f"{framework}:{each}:{mode}" for each in (("cpu", "gpu") if self.case else (device,))]
        return any(fnmatchcase(name, pattern) for name in names for pattern in self.targets)

    def was_seen_in(self, version: str) -> bool:
        try:
            return SpecifierSet(self.versions).contains(Version(version).public, prereleases=True)
        except InvalidVersion:
            return False


class Measured(Record):
    """What the survey saw of one case of a shipped entry."""

    target: TargetName  # the simplest on which it fails
    versions: str
    cures: list[str] = []
    kind: Kind
    signature: Signature


class Known(NamedTuple):
    """An entry with its case. A shipped entry gives one of these for each of its cases."""

    issue: KnownIssue
    case: Case | None
    measured: Measured | None = None  # None: it is the user's own


class _KnownFile(Record):
    format: int
    issue: list[dict[str, Any]] = []


def _parse_entry(entry: dict[str, Any], path: Path, number: int, targets: Sequence[str]) -> KnownIssue:
    place = f"{path}: issue {entry.get('id', f'number {number + 1}')!r:.90}"
    try:
        issue = KnownIssue.model_validate(entry)
    except ValidationError as error:
        raise InputError(f"{place}: {describe(error)}") from None
    for pattern in issue.targets:
        if not any(fnmatchcase(target, pattern) for target in targets):
            raise InputError(f"{place}: targets: {pattern!r} matches no target")
    return issue


def load_known(path: Path, targets: Sequence[str]) -> list[KnownIssue]:
    """The entries of a file. `targets` are all that exist, so that a mistyped one is caught."""
    try:
        content = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    issues: dict[str, KnownIssue] = {}
    for number, entry in enumerate(parse_versioned(_KnownFile, content, path, KNOWN_FORMAT).issue):
        issue = _parse_entry(entry, path, number, targets)
        if issues.setdefault(issue.id, issue) is not issue:
            raise InputError(f"{path}: issue {issue.id!r}: id: appears twice")
    return list(issues.values())


def case_of(issue: KnownIssue, path: Path) -> Case:
    try:
        return load_case(path.parent / issue.case)
    except InputError as error:
        raise InputError(f"{path}: issue {issue.id!r}: case: {error}") from None


def load_with_cases(path: Path, targets: Sequence[str]) -> list[Known]:
    issues = load_known(path, targets)
    return [Known(issue, case_of(issue, path) if issue.case else None) for issue in issues]


def _assignments(fields: dict[str, Any]) -> str:
    """Each on one line, where tomli_w would give a list a line for each item."""

    def written(value: object) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(written, value))}]"
        return tomli_w.dumps({"x": value}).removeprefix("x = ").removesuffix("\n")

    return "".join(f"{name} = {written(value)}\n" for name, value in fields.items())


def _entry_text(issue: KnownIssue) -> str:
    fields = issue.model_dump(exclude_defaults=True)
    matches = "".join(f"[[issue.match]]\n{_assignments(match)}" for match in fields.pop("match"))
    return f"\n[[issue]]\n{_assignments(fields)}{matches}"


def add_known(
    path: Path, finding: Finding, match: Match, case: Case, version: str, reason: str, link: str, targets: Sequence[str]
) -> None:
    """Append an entry for `finding`, and save its case beside the file. The user's own text stays as it is."""
    exists = path.exists()
    if exists and any(issue.id == finding.id for issue in load_known(path, targets)):
        raise InputError(f"{path}: issue {finding.id!r} is there already")
    if not reason.strip():
        raise InputError("--reason: say why this is known")
    case_path = Path(f"{path.stem}-cases") / f"{finding.id}.json"
    if (path.parent / case_path).exists():
        raise InputError(f"{path.parent / case_path}: is there already")
    try:
        release = Version(version).base_version
    except InvalidVersion:
        raise InputError(f"finding {finding.id}: version: {version!r:.60} is not a release number") from None
    fields = {
        "id": finding.id,
        "reason": reason,
        "link": link,
        "targets": finding.targets,
        "versions": f">={release}.dev0",  # no upper bound: the saved case tells when a release has fixed it
        "case": case_path.as_posix(),
        "cures": list(finding.cures),
        "match": [match.model_dump()],
    }
    added = _entry_text(_parse_entry(fields, path, 0, targets))
    before = path.read_bytes().decode() if exists else f"format = {KNOWN_FORMAT}\n"
    if finding.cures or match.most_operations:  # which format 1 lacks
        before = _FORMAT_1.sub(rf"\g<1>{KNOWN_FORMAT}", before, count=1)
    text = before + (added.replace("\n", "\r\n") if "\r\n" in before else added)
    try:
        tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        raise InputError(f"{path}: issue: write the entries as [[issue]] tables, so that one can be added") from None
    try:
        (path.parent / case_path).parent.mkdir(parents=True, exist_ok=True)
        save_case(case, path.parent / case_path)
        write_text(path.resolve(), text)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
