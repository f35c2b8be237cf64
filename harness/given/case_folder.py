"""The cases under a folder."""

import hashlib
import re
from collections import defaultdict
from pathlib import Path

from harness.given.typos import typos_in_case
from oracles.case import Case
from oracles.case_file import load_case
from oracles.errors import InputError
from reports.folder import ORIGINAL


def _is_case(path: Path) -> bool:
    of_a_finding = path.name == ORIGINAL and path.with_name("finding.json").exists()
    return path.suffix.lower() == ".json" and path.name not in ("run.json", "finding.json") and not of_a_finding


def case_files(folder: Path) -> list[Path]:
    return sorted(filter(_is_case, folder.rglob("*")))


def refusing_typos(case: Case, path: Path) -> Case:
    """A finding's case is a run's record, and opens whatever the installed back ends can spell."""
    for typo in () if path.name == "case.json" and path.with_name("finding.json").exists() else typos_in_case(case):
        raise InputError(f"{path}: {typo}")
    return case


def load_checked_case(path: Path) -> Case:
    return refusing_typos(load_case(path), path)


def _label(name: str) -> str:
    label = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:36]
    # A name that lost something on the way keeps a digest, so that two never collide.
    return label if label == name else f"{label}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def load_cases(*folders: Path) -> dict[str, Case]:
    """Every case under the folders, by a label made from its path, and from its content where paths are alike."""
    namesakes: defaultdict[str, dict[str, Case]] = defaultdict(dict)
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"--cases {folder}: not a folder")
        if not (files := case_files(folder)):
            raise InputError(f"--cases {folder}: holds no .json case")
        for path in files:
            case = load_checked_case(path)
            namesakes[_label(path.relative_to(folder).with_suffix("").as_posix())][case.digest] = case
    return {
        f"{label}-{digest[:8]}" if len(cases) > 1 else label: case
        for label, cases in namesakes.items()
        for digest, case in cases.items()
    }
