"""The cases under a folder."""

import hashlib
import re
from pathlib import Path

from oracles.case import Case
from oracles.case_file import load_case
from oracles.errors import InputError
from reports.folder import ORIGINAL


def _is_case(path: Path) -> bool:
    of_a_finding = path.name == ORIGINAL and path.with_name("finding.json").exists()
    return path.suffix.lower() == ".json" and path.name not in ("run.json", "finding.json") and not of_a_finding


def case_files(folder: Path) -> list[Path]:
    return sorted(filter(_is_case, folder.rglob("*")))


def load_cases(folder: Path) -> dict[str, Case]:
    """Every case under `folder`, by a label made from its path."""
    if not folder.is_dir():
        raise InputError(f"--cases {folder}: not a folder")
    cases = {}
    for path in case_files(folder):
        name = path.relative_to(folder).with_suffix("").as_posix()
        label = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:36]
        # A name that lost something on the way keeps a digest, so that two never collide.
        cases[
            label if label == name else f"{label}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"
        ] = load_case(path)
    if not cases:
        raise InputError(f"--cases {folder}: holds no .json case")
    return cases
