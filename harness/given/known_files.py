"""The known issues that a run or a test session uses."""

from collections.abc import Iterable
from pathlib import Path

from harness.backends.targets import target_names
from harness.given.typos import typos_in_case, typos_in_known
from harness.triage.shipped import shipped_known
from oracles.errors import InputError
from reports.known import Known, load_with_cases


def load_known_files(paths: Iterable[Path], *, shipped: bool) -> list[Known]:
    """The user's own entries come first."""
    entries: list[Known] = []
    files: dict[str, Path] = {}  # by the id of each entry
    for path in {path.resolve(): path for path in paths}.values():
        for known in load_with_cases(path, target_names()):
            place = f"{path}: issue {known.issue.id!r}"
            if files.setdefault(known.issue.id, path) != path:
                raise InputError(f"{place}: id: is in {files[known.issue.id]} too")
            for typo in typos_in_known(known.issue):
                raise InputError(f"{place}: {typo}")
            for typo in typos_in_case(known.case) if known.case else ():
                raise InputError(f"{place}: case: {typo}")
            entries.append(known)
    return entries + list(shipped_known() if shipped else ())
