"""Known issues: a TOML file of bugs that are reported, but do not fail a run."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version
from pydantic import AfterValidator, Field, StringConstraints, ValidationError, model_validator

from oracles.case import Case
from oracles.case_file import load_case, save_case
from oracles.errors import InputError
from oracles.stored_file import describe, parse_versioned, read_text, write_text
from oracles.traits import CASE_TRAITS, is_step_trait
from oracles.verdict import Kind
from reports.finding import Finding, FindingId, KnownAs, Record, Signature

KNOWN_FORMAT = 1
SHIPPED = Path(__file__).with_name("shipped") / "known.toml"

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _checked_versions(text: str) -> str:
    SpecifierSet(text)
    return text


def _checked_step(text: str) -> str:
    for word in text.split():
        if not is_step_trait(word):
            raise ValueError(f"{word!r} is not a trait of a step")
    return text


def _checked_trait(word: str) -> str:
    if word not in CASE_TRAITS:
        raise ValueError(f"{word!r} is not a trait of a case; choose from {', '.join(CASE_TRAITS)}")
    return word


class Match(Record):
    """Every part that is given must hold."""

    kinds: list[Kind] = Field(min_length=1)
    steps: list[Annotated[Text, AfterValidator(_checked_step)]] = []  # the traits of one step each
    traits: list[Annotated[str, AfterValidator(_checked_trait)]] = []
    error: str = ""  # part of the finding's `signature.error`

    @model_validator(mode="after")
    def _is_narrow(self) -> Self:
        if not self.steps and not self.error.strip():
            raise ValueError("needs `steps` or `error`, or it would hide every bug on its targets")
        return self

    def holds(self, kind: Kind, signature: Signature) -> bool:
        wanted = Signature(steps=tuple(tuple(step.split()) for step in self.steps), traits=tuple(self.traits))
        return kind in self.kinds and self.error in signature.error and wanted.within(signature)


class KnownIssue(Record):
    id: FindingId
    reason: Text
    link: str = ""
    targets: list[Text] = Field(min_length=1)  # globs
    versions: Annotated[Text, AfterValidator(_checked_versions)]
    case: str = ""  # a path relative to the file; replaying it tells whether the entry still reproduces
    match: list[Match] = Field(min_length=1)  # any one will do

    def covers(self, target: str, version: str) -> bool:
        try:
            in_range = SpecifierSet(self.versions).contains(Version(version).public, prereleases=True)
        except InvalidVersion:
            return False
        return in_range and any(fnmatchcase(target, pattern) for pattern in self.targets)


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


def known_as(finding: Finding, issues: Iterable[KnownIssue], versions: Mapping[str, str]) -> KnownAs | None:
    """The matching entry that covers most of the finding's targets, with all that any matching entry covers."""
    covered = [
        (issue, [target for target in finding.by_target if issue.covers(target, versions.get(target, ""))])
        for issue in issues
        if any(
            match.holds(finding.kind, finding.signature) or (issue.id == finding.id and finding.kind in match.kinds)
            for match in issue.match
        )
    ]
    targets = [target for target in finding.by_target if any(target in names for _, names in covered)]
    if not targets:
        return None
    issue, _ = max(covered, key=lambda pair: len(pair[1]))
    return KnownAs(id=issue.id, reason=issue.reason, link=issue.link, targets=targets)


def add_known(
    path: Path, finding: Finding, case: Case, version: str, reason: str, link: str, targets: Sequence[str]
) -> None:
    """Append an entry for `finding`, and save its case beside the file. The user's own text stays as it is."""
    exists = path.exists()
    if exists and any(issue.id == finding.id for issue in load_known(path, targets)):
        raise InputError(f"{path}: issue {finding.id!r} is there already")
    if not reason.strip():
        raise InputError("--reason: say why this is known")
    signature, case_path = finding.signature, Path(f"{path.stem}-cases") / f"{finding.id}.json"
    if (path.parent / case_path).exists():
        raise InputError(f"{path.parent / case_path}: is there already")
    kinds: list[Kind] = ["value", "mutation"] if finding.kind in ("value", "mutation") else [finding.kind]
    try:
        release = Version(version).base_version
    except InvalidVersion:
        raise InputError(f"finding {finding.id}: version: {version!r:.60} is not a release number") from None
    steps = [" ".join(step) for step in signature.steps]
    fields = {
        "id": finding.id,
        "reason": reason,
        "link": link,
        "targets": finding.targets,
        "versions": f">={release}.dev0",  # no upper bound: the saved case tells when a release has fixed it
        "case": case_path.as_posix(),
        "match": [{"kinds": kinds, "steps": steps, "traits": list(signature.traits), "error": signature.error}],
    }
    entry = _parse_entry(fields, path, 0, targets).model_dump(exclude_defaults=True)
    (match,) = entry.pop("match")
    added = f"\n[[issue]]\n{tomli_w.dumps(entry)}\n[[issue.match]]\n{tomli_w.dumps(match)}"
    before = path.read_bytes().decode() if exists else f"format = {KNOWN_FORMAT}\n"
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
